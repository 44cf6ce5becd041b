"""From numba's typed statements to LLVM's, in fewer instructions than numba would write.

It would copy an array's description to the stack for each element that is read.
"""

from typing import Any

from numba.core import cgutils, compiler, ir, types
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering

from rtloc.jit.arithmetic import Arithmetic
from rtloc.jit.loops import Loops
from rtloc.jit.registers import Registers


class _Lower(Registers, Loops, Arithmetic):
    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (address := self._element(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        dtype = self.typeof(value.name).dtype
        return self.context.cast(self.builder, self.builder.load(address), dtype, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> None:
        if (address := self._element(target, index)) is None:
            super().lower_setitem(target, index, value, signature)
        else:
            self.builder.store(self._cast_var(value, self.typeof(target.name).dtype), address)

    def _element(self, array: ir.Var, index: ir.Var) -> Any:
        """The address of `array[index]`, if that is one number."""
        context, builder = self.context, self.builder
        kind, index_kind = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_kind, types.BaseTuple)
        index_kinds = list(index_kind) if is_tuple else [index_kind]
        if not (
            type(kind) is types.Array
            and kind.aligned
            and isinstance(kind.dtype, types.Number)
            and len(index_kinds) == kind.ndim
            and all(isinstance(each, types.Integer) and each.signed for each in index_kinds)
        ):
            return None
        held, model = self.loadvar(array.name), context.data_model_manager[kind]
        data, shape = (model.get(builder, held, field) for field in ("data", "shape"))
        is_strided = kind.layout == "A"
        strides = is_strided and cgutils.unpack_tuple(builder, model.get(builder, held, "strides"))
        value = self.loadvar(index.name)
        values = cgutils.unpack_tuple(builder, value) if is_tuple else [value]
        return cgutils.get_item_pointer2(
            context,
            builder,
            data,
            cgutils.unpack_tuple(builder, shape),
            strides,
            kind.layout,
            [context.cast(builder, *x, types.intp) for x in zip(values, index_kinds, strict=True)],
            wraparound=True,
            boundscheck=context.enable_boundscheck,
        )


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "rtloc_lowering"
    lowering_class = _Lower


class _Flags(compiler.Flags):
    """numba looks up each use of `min` and its like by these, and compares them slowly."""

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: Any) -> bool:
        return type(other) is _Flags and self._values == other._values


# They serve what no kernel has: `with`, inner functions, literals and expressions of whole arrays.
_NEEDLESS = {
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function"),
    *("inline_inlinables", "find_literally", "literal_unroll", "LiteralPropagation"),
    *("nopython_rewrites", "annotate_types"),
}


class Compiler(compiler.CompilerBase):
    """numba's usual passes but for the needless, with this lowering."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _Flags(self.state.flags)
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, about)
            for step, about in pipeline.passes
            if step.name() not in _NEEDLESS
        ]
        pipeline._ENFORCING = False  # or it works out every variable's lifetime after each pass
        pipeline.finalize()
        return [pipeline]

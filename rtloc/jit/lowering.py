"""From numba's typed statements to LLVM's, in fewer instructions than numba would write.

numba counts a reference to every array in a tuple each time that the tuple is named, and to an
array for each loop over it. It copies an array's description to the stack for each element that is
read. LLVM removes much of that, but writing and removing it is a large part of compiling, and the
counts that remain are atomic.
"""

from typing import Any

from llvmlite.ir import MDValue
from numba.core import cgutils, compiler, ir, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _Lower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self._borrowed = self._find_borrowed()
        # The first block comes before all others, so what only it assigns needs no stack slot.
        first = {each.target.name for each in self.blocks[self.firstblk].find_insts(ir.Assign)}
        once = {name for name in first if len(self._definitions[name]) == 1}
        self._registers: dict[str, Any] = dict.fromkeys(once & self._borrowed)

    def post_lower(self) -> None:
        super().post_lower()
        headers = {id(self.blkmap[label]) for label in compute_cfg_from_blocks(self.blocks).loops()}
        if headers:
            # Inside its caller's loops, LLVM would test whole arrays for overlap, and not rows,
            # and so often run the loop without vectors.
            self.function.attributes.add("noinline")
        # Unrolling a loop of unknown length doubles LLVM's time, and gains nothing measurable.
        hints = MDValue(self.module, (), name=str(len(self.module.metadata)))
        hints.operands = hints, self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        for block in self.function.blocks:
            if block.terminator and not headers.isdisjoint(map(id, block.terminator.operands)):
                block.terminator.set_metadata("llvm.loop", hints)

    def lower_inst(self, inst: ir.Stmt) -> None:
        if isinstance(inst, ir.Del) and inst.value in self._borrowed:
            return
        borrows = isinstance(inst, ir.Assign) and inst.target.name in self._borrowed
        self.context.enable_nrt = not borrows or self._opens_held(inst.value)
        super().lower_inst(inst)
        if borrows and self.context.enable_nrt:  # LLVM then cancels the pair of counts
            self.decref(self.typeof(inst.target.name), self.loadvar(inst.target.name))

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._registers:
            self._registers[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self._registers[name] if name in self._registers else super().loadvar(name)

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
        data, shape, strides = (model.get(builder, held, x) for x in ("data", "shape", "strides"))
        value = self.loadvar(index.name)
        values = cgutils.unpack_tuple(builder, value) if is_tuple else [value]
        return cgutils.get_item_pointer2(
            context,
            builder,
            data,
            cgutils.unpack_tuple(builder, shape),
            cgutils.unpack_tuple(builder, strides),
            kind.layout,
            [context.cast(builder, *x, types.intp) for x in zip(values, index_kinds, strict=True)],
            wraparound=True,
            boundscheck=context.enable_boundscheck,
        )

    def _opens_held(self, value: Any) -> bool:
        """Whether this is `held.value`, which numba cannot read without counting."""
        is_attribute = isinstance(value, ir.Expr) and value.op == "getattr"
        return is_attribute and isinstance(self.typeof(value.value.name), types.StructRef)

    def _find_borrowed(self) -> set[str]:
        """The variables that only ever hold arguments or parts of them, which the caller keeps."""
        self._definitions: dict[str, list[Any]] = {}
        for block in self.blocks.values():
            for each in block.find_insts(ir.Assign):
                self._definitions.setdefault(each.target.name, []).append(each.value)
        borrowed = set(self._definitions)
        while owners := {
            name
            for name in borrowed
            if not all(self._borrows(value, borrowed) for value in self._definitions[name])
        }:
            borrowed -= owners
        return borrowed

    def _borrows(self, value: Any, borrowed: set[str]) -> bool:
        match value:
            case ir.Arg():
                return True
            case ir.Var():
                return value.name in borrowed
            case ir.Expr(op="build_tuple"):
                return all(item.name in borrowed for item in value.items)
            case ir.Expr(op="getattr" | "static_getitem" | "exhaust_iter") if isinstance(
                self.typeof(value.value.name), types.BaseTuple | types.StructRef
            ):
                return value.value.name in borrowed
            case ir.Expr(op="getiter" | "iternext" | "pair_first"):
                return value.value.name in borrowed
            case ir.Expr(op="call") if _is_enumerate(self.typeof(value.func.name)):
                return value.args[0].name in borrowed
            case ir.Expr(op="getitem" | "static_getitem") if value.value.name in borrowed:
                return _is_view(self.fndesc.calltypes.get(value))
        return False


def _is_enumerate(function: types.Type) -> bool:
    return isinstance(function, types.Function) and function.typing_key is enumerate


def _is_view(indexing: Any) -> bool:
    """Whether an array is indexed by integers and slices alone, which copies nothing."""
    if indexing is None or not isinstance(indexing.args[0], types.Array):
        return False
    index = indexing.args[1]
    parts = index if isinstance(index, types.BaseTuple) else [index]
    return all(isinstance(each, types.Integer | types.SliceType) for each in parts)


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
    "nopython_rewrites",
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
        pipeline.finalize()
        return [pipeline]

"""Loops as LLVM's vectoriser likes them. `for n in range(...)` is a plain counter."""

from typing import Any

from llvmlite.ir import Constant, MDValue, PointerType, Undefined
from numba.core import cgutils, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.lowering import Lower

from rtloc.jit.arithmetic import SCALARS, is_builtin

RANGE = types.range_state64_type


class Loops(Lower):
    def lower_expr(self, resty: Any, expr: Any) -> Any:
        builder, zero, one = self.builder, cgutils.intp_t(0), cgutils.intp_t(1)
        match expr.op:
            case "call" if resty == RANGE and is_builtin(self.typeof(expr.func.name), range):
                bounds = [self._cast_var(each, types.int64) for each in expr.args]
                bounds = [zero, *bounds] if len(bounds) == 1 else bounds
                return self._struct(resty, *[*bounds, one][:3])
            case "getiter" if self.typeof(expr.value.name) == RANGE:
                start, stop, step = self._fields(expr.value, 3)
                return self._struct(resty, cgutils.alloca_once_value(builder, start), stop, step)
            case "iternext" if self.typeof(expr.value.name) == RANGE.iterator_type:
                counter, stop, step = self._fields(expr.value, 3)
                value, rises = builder.load(counter), builder.icmp_signed(">", step, zero)
                builder.store(builder.add(value, step, flags=["nsw"]), counter)
                goes_on = (builder.icmp_signed(order, value, stop) for order in "<>")
                return self._struct(resty, value, builder.select(rises, *goes_on))
            case "pair_first" | "pair_second" if isinstance(resty, SCALARS):
                return self._fields(expr.value, 2)[expr.op == "pair_second"]
        return super().lower_expr(resty, expr)

    def post_lower(self) -> None:
        super().post_lower()
        headers = {id(self.blkmap[label]) for label in compute_cfg_from_blocks(self.blocks).loops()}
        if headers:
            # Inside its caller's loops, LLVM would test whole arrays for overlap, and not rows,
            # and so often run the loop without vectors.
            self.function.attributes.add("noinline")
        if getattr(self.func_ir.func_id.func, "is_disjoint", False):
            for argument in self.function.args:
                if isinstance(argument.type, PointerType):
                    argument.add_attribute("noalias")
        # Unrolling a loop of unknown length doubles LLVM's time, and gains nothing measurable.
        hints = MDValue(self.module, (), name=str(len(self.module.metadata)))
        hints.operands = hints, self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        for block in self.function.blocks:
            if block.terminator and not headers.isdisjoint(map(id, block.terminator.operands)):
                block.terminator.set_metadata("llvm.loop", hints)

    def _fields(self, struct: Any, count: int) -> Any:
        return cgutils.unpack_tuple(self.builder, self.loadvar(struct.name), count)

    def _struct(self, kind: types.Type, *fields: Any) -> Any:
        struct = Constant(self.context.get_value_type(kind), Undefined)
        for n, field in enumerate(fields):
            struct = self.builder.insert_value(struct, field, n)
        return struct

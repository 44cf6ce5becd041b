"""Values that stay in LLVM's registers, and references that need no counting.

numba gives each variable a stack slot, takes a tuple apart again each time that it is named, and
counts a reference to every array in it. LLVM removes much of that, but writing and removing it is a
large part of compiling, and the counts that remain are atomic.
"""

from functools import partial
from typing import Any

from llvmlite.ir import InsertValue, IRBuilder
from numba.core import ir, types
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.core.lowering import Lower

from rtloc.jit.arithmetic import SCALARS, is_builtin


class Registers(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self._definitions: dict[str, list[Any]] = {}
        for block in self.blocks.values():
            for each in block.find_insts(ir.Assign):
                self._definitions.setdefault(each.target.name, []).append(each.value)
        self._borrowed = self._find_borrowed()
        scalars = {name for name in self._definitions if isinstance(self.typeof(name), SCALARS)}
        self._uncounted = self._borrowed | scalars
        self._registers: dict[str, Any] = dict.fromkeys(self._uncounted & self._find_settled())
        self.builder.extract_value = partial(_field, self.builder)

    def lower_inst(self, inst: ir.Stmt) -> None:
        if isinstance(inst, ir.Del) and inst.value in self._uncounted:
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

    def _find_settled(self) -> set[str]:
        """The variables that are assigned in one place, which comes before every use."""
        uses, assigned = compute_use_defs(self.blocks)
        dominators = compute_cfg_from_blocks(self.blocks).dominators()
        home = {name: label for label, names in assigned.items() for name in names}
        settled = {name for name in home if len(self._definitions[name]) == 1}
        for label, names in uses.items():
            before = {each for each in dominators.get(label, ()) if each < label}
            settled -= {name for name in names if home.get(name) not in before}
        return settled

    def _opens_held(self, value: Any) -> bool:
        """Whether this is `held.value`, which numba cannot read without counting."""
        is_attribute = isinstance(value, ir.Expr) and value.op == "getattr"
        return is_attribute and isinstance(self.typeof(value.value.name), types.StructRef)

    def _find_borrowed(self) -> set[str]:
        """The variables that only ever hold arguments or parts of them, which the caller keeps."""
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
            case ir.Expr(op="call") if is_builtin(self.typeof(value.func.name), enumerate):
                return value.args[0].name in borrowed
            case ir.Expr(op="getitem" | "static_getitem") if value.value.name in borrowed:
                return _is_view(self.fndesc.calltypes.get(value))
        return False


def _is_view(indexing: Any) -> bool:
    """Whether an array is indexed by integers and slices alone, which copies nothing."""
    if indexing is None or not isinstance(indexing.args[0], types.Array):
        return False
    index = indexing.args[1]
    parts = index if isinstance(index, types.BaseTuple) else [index]
    return all(isinstance(each, types.Integer | types.SliceType) for each in parts)


def _field(builder: IRBuilder, aggregate: Any, index: Any, name: str = "") -> Any:
    """`extract_value`, which needs no instruction if the aggregate was put together here."""
    first, *rest = index if isinstance(index, list | tuple) else [index]
    while isinstance(aggregate, InsertValue) and len(aggregate.indices) == 1:
        if aggregate.indices[0] == first:
            return _field(builder, aggregate.value, rest, name) if rest else aggregate.value
        aggregate = aggregate.aggregate
    return IRBuilder.extract_value(builder, aggregate, index, name)

"""Operators on plain numbers, which are most of any kernel, typed and lowered briefly.

numba searches its overloads anew for each `a + b`, several times over, and compiles a whole
function for a complex product.
"""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import types
from numba.core.lowering import Lower

SCALARS = types.Number, types.Boolean

_signatures: dict[Any, Any] = {}


def is_builtin(function: types.Type, builtin: Any) -> bool:
    return isinstance(function, types.Function) and function.typing_key is builtin


@contextmanager
def remembering(typing: Any) -> Iterator[None]:
    """Meanwhile, this typing context works out only once what a function makes of some types."""

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(each, types.Type) for each in arguments):
            return search(function, arguments, keywords)
        key = function, *arguments
        if _signatures.get(key) is None:
            _signatures[key] = search(function, arguments, keywords)
        return _signatures[key]

    search, typing.resolve_function_type = typing.resolve_function_type, resolve
    try:
        yield
    finally:
        del typing.resolve_function_type


class Arithmetic(Lower):
    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        context, builder, signature = self.context, self.builder, self.fndesc.calltypes[expr]
        is_power = op in (operator.pow, operator.ipow)  # a literal exponent has its own lowering
        if is_power or not all(isinstance(each, SCALARS) for each in signature.args):
            return super().lower_binop(resty, expr, op)
        kind = signature.return_type
        operands = (*map(self._cast_var, (expr.lhs, expr.rhs), signature.args),)
        if op in (operator.mul, operator.imul) and isinstance(kind, types.Complex):
            result = self._complex_product(*operands)
        else:
            function = context.typing_context.resolve_value_type(op)
            exact = context.typing_context.resolve_function_type(function, signature.args, {})
            result = context.get_function(function, exact)(builder, operands)
        return context.cast(builder, result, kind, resty)

    def _complex_product(self, first: Any, second: Any) -> Any:
        builder = self.builder
        a, b, c, d = (builder.extract_value(z, part) for z in (first, second) for part in (0, 1))
        real = builder.fsub(builder.fmul(a, c), builder.fmul(b, d))
        imag = builder.fadd(builder.fmul(a, d), builder.fmul(b, c))
        return builder.insert_value(builder.insert_value(first, real, 0), imag, 1)

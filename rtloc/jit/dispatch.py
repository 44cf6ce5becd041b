"""A kernel's two faces: the body, which other kernels call, and the entry, which Python calls.

Most kernels are called only by others. They need no machine code of their own, and no wrapper to
unpack Python's objects, which for a tuple of many arrays is longer than the kernel.
"""

import copy
import gc
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.registry import CPUDispatcher

from rtloc.jit.arithmetic import remembering
from rtloc.jit.cache import KernelCache
from rtloc.jit.linking import Program, as_parts
from rtloc.jit.lowering import Compiler
from rtloc.jit.results import for_entry


class Kernel(CPUDispatcher):
    """The entry. It runs without the GIL."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        options = {**options, "nopython": True, "no_cpython_wrapper": True}
        self.body = _Body(function, {}, options | {"no_cfunc_wrapper": True}, Compiler)
        super().__init__(function, {}, options)
        self._compiler._compile_core = self._wrap_body
        self._cache = KernelCache(self)

    @property
    def _numba_type_(self) -> types.Type:
        """What a kernel that names this one finds."""
        return types.Dispatcher(self.body)

    def compile(self, signature: tuple[types.Type, ...]) -> Any:
        with global_compiler_lock, self._cache.claim(signature):
            return super().compile(signature)

    def _wrap_body(self, arguments: tuple[types.Type, ...], _: object) -> CompileResult:
        codegen = self.targetctx.codegen()
        with as_parts(codegen), remembering(self.typingctx):
            self.body.compile(tuple(arguments))
            body = self.body.overloads[tuple(arguments)]
            context, program = for_entry(body.target_context), Program(codegen, body.library)
            # numba finds a function's Python constants by this name, also in what it loads.
            named = copy.copy(body.fndesc)
            named.env_name += "_entry"
            constants = Environment.from_fndesc(named)
            with context.push_code_library(program):
                context.create_cpython_wrapper(program, named, constants, body.call_helper, True)
        entry = context.get_executable(program, named, constants)
        result = body._replace(
            library=program, fndesc=named, environment=constants, entry_point=entry, metadata={}
        )
        for each in result._find_referenced_environments():  # of any callee that prints
            codegen.set_env(each.env_name, each)
        return result


class _Body(CPUDispatcher):
    def add_overload(self, compiled: CompileResult) -> None:
        """numba would keep all its working, for `inspect_types`."""
        compiled.fndesc.typemap = compiled.fndesc.calltypes = None
        super().add_overload(compiled._replace(type_annotation=None, metadata={}))
        gc.collect(1)

    def get_call_template(self, arguments: Any, keywords: dict[str, Any]) -> Any:
        """numba would compile `f(n)` for the constant 0 too, if `n` is a count that starts at 0."""
        plain = {name: types.unliteral(each) for name, each in keywords.items()}
        return super().get_call_template([*map(types.unliteral, arguments)], plain)

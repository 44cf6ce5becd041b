"""LLVM's work, done once for each kernel that Python calls.

numba optimises every function and makes its machine code, and then does both again inside each
caller, so the leaves of a deep tree of calls are compiled many times. Here functions wait as
unoptimised parts until a program links them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary


@contextmanager
def as_parts(codegen: Any) -> Iterator[None]:
    """Whatever numba compiles meanwhile is a `Part`, its own `np.zeros` and `max` included."""
    usual, codegen._library_class = codegen._library_class, Part
    try:
        yield
    finally:
        codegen._library_class = usual


class Part(JITCodeLibrary):
    """One function's LLVM code. It never runs by itself, so it has no address to give."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def add_ir_module(self, module: Any) -> None:
        if module.name != "cfunc_wrapper":  # for calls from C
            super().add_ir_module(module)

    def finalize(self) -> None:
        for function in _defined(self._final_module):
            if function.linkage == llvm.Linkage.external:
                function.linkage = "weak_odr"  # two callers may each bring a copy
        for variable in self._final_module.global_variables:
            if variable.linkage == llvm.Linkage.common:
                variable.linkage = "linkonce_odr"  # left out unless it is used
        self._bitcode = self._final_module.as_bitcode()  # a tenth of the memory
        self._final_module.close()
        self._finalized = True

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        """This function with all that it calls."""
        self._ensure_finalized()
        module, found = llvm.parse_bitcode(self._bitcode), list[Any]([self])
        for caller in found:
            for callee in caller._linking_libraries:
                if callee not in found:
                    found.append(callee)
                    if isinstance(callee, Part):
                        module.link_in(llvm.parse_bitcode(callee._bitcode))
                    else:
                        module.link_in(callee._get_module_for_linking(), preserve=True)
        return module


class Program(JITCodeLibrary):
    """A wrapper for Python, and the `body` that it calls."""

    _optimize_functions = Part._optimize_functions

    def __init__(self, codegen: Any, body: Part) -> None:
        super().__init__(codegen, body.name)
        self.enable_object_caching()
        self._body = body

    def finalize(self) -> None:
        self._final_module.link_in(self._body._get_module_for_linking())
        super().finalize()

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        """Nothing links to a program, so the cache needs no copy that is fit for that."""
        return self._final_module

    def _optimize_final_module(self) -> None:
        # With only the wrapper public, LLVM may drop the fields of a tuple that a callee ignores.
        for function in _defined(self._final_module):
            if not function.name.startswith("_ZN7cpython"):
                function.linkage = "internal"
        # Level 2 takes a quarter longer, for code that is 1% faster.
        tuning = llvm.create_pipeline_tuning_options(speed_level=1)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


def _defined(module: llvm.ModuleRef) -> list[llvm.ValueRef]:
    return [function for function in module.functions if not function.is_declaration]

"""Compiling kernels with numba."""

from collections.abc import Callable
from functools import cache
from typing import Any


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a decorator that compiles a function to run without the GIL, with these further options for numba.

    The machine code is kept on disk. Where no folder can be written, each process compiles it again.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        from numba import njit

        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # numba's error when it finds no place for its cache
            return njit(nogil=True, **options)(function)

    return decorate


@cache
def compiled(function: Callable[..., Any], *helpers: Callable[..., Any]) -> Any:
    """Return the machine code of a function that also runs as it stands, so that small work need not load numba.

    `helpers` are the plain functions that it calls.
    """
    from numba.extending import register_jitable

    for helper in helpers:
        register_jitable(helper)
    return kernel()(function)

"""Keeping linear algebra to one thread: our matrices are too small for more, and an objective may run beside us."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

lazy from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes longer than a small prediction."""
    return ThreadpoolController().select(user_api="blas")


def one_thread() -> AbstractContextManager[Any]:
    """SciPy must be loaded before the first call, or its library is missed."""
    return _blas().limit(limits=1)

"""How NumPy work is spread over the cores.

BLAS's own threads wait for one another by spinning. Our products are small, so on a busy laptop that made
sampling fifty times slower. Instead each core gets rows of its own and a single-threaded BLAS.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # About a quarter of the work holds the interpreter's lock, so more would only queue.


def one_blas_thread() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with one_blas_thread():
        if len(items) == 1:
            return [function(items[0])]
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            return list(pool.map(function, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for what has not begun.


@cache
def _controller() -> Any:
    return ThreadpoolController()

"""Keeps at most one pretrained model's weights in memory, as each takes hundreds of megabytes."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace

from rhapsode.model import Model


class Weights:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._original: Model | None = None
        self._copy: Model | None = None

    @contextmanager
    def of(self, model: Model) -> Iterator[Model]:
        """The model to sample from. A network loads its weights when it is first used, so a copy is."""
        if not model.is_pretrained:
            yield model
            return
        with self._lock:
            if self._copy is None or self._original is not model:
                self.release()
                self._original = model
                self._copy = replace(model, network=copy(model.network))
            yield self._copy

    def release(self) -> None:
        with self._lock:
            if self._copy:
                self._original = None
                self._copy = None
                gc.collect()

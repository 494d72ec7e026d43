"""The Keras side of each layer, and the optimiser. Importing this package starts Keras, quietly."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path


@contextmanager
def _hushed() -> Iterator[None]:
    """TensorFlow's C++ writes notices straight to the descriptor, before any log level applies."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _keep_freed_memory() -> None:
    """XLA takes and frees tens of megabytes at every step. Left alone, glibc hands them back to the kernel
    each time, and faulting them in again costs a third of the step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max, m_arena_max = -1, -4, -8
        for parameter, value in ((m_trim_threshold, 1 << 30), (m_mmap_max, 0), (m_arena_max, 1)):
            ctypes.CDLL(None).mallopt(parameter, value)


def _disregard_keras_settings() -> None:
    """What a user set for other work, such as 16-bit floats or PyTorch, would break these layers.

    Only JAX may be asked for, where it is installed.
    """
    backend = "jax" if os.environ.get("KERAS_BACKEND") == "jax" and find_spec("jax") else "tensorflow"
    for name in [name for name in os.environ if name.startswith("KERAS_")]:
        del os.environ[name]
    os.environ.update(KERAS_BACKEND=backend, KERAS_HOME=os.devnull)  # No keras.json is read, or written.


_keep_freed_memory()
_disregard_keras_settings()
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with _hushed():
    import keras

    HAS_GPU = any(device.startswith(("gpu", "cuda")) for device in keras.distribution.list_devices())

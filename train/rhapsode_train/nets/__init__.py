"""The Keras side of each layer, and the optimiser. Importing this package starts Keras, quietly."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hushed() -> Iterator[None]:
    """TensorFlow's C++ writes notices straight to the descriptor, before any log level applies."""
    sys.stderr.flush()
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with hushed():
    import keras

    HAS_GPU = any(device.startswith(("gpu", "cuda")) for device in keras.distribution.list_devices())

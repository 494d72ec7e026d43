"""Learn the voice of a corpus and write new lines in it.

rhapsode.load("kjv.h5").sample(prompt="And Moses", count=3)
"""

from os import PathLike
from typing import TYPE_CHECKING

from rhapsode.errors import RhapsodeError

if TYPE_CHECKING:
    from rhapsode.model import Model

__all__ = ["RhapsodeError", "load"]


def load(path: str | PathLike[str]) -> "Model":
    """Open a model file. The name may leave off `.h5`."""
    from rhapsode.modelfile import read  # Here, so that `rhapsode --help` does not wait for NumPy.

    return read(path)

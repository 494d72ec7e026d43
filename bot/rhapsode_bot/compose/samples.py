"""Reads samples from standard input: UTF-8, each ended by NUL."""

import re
from typing import BinaryIO

from rhapsode.errors import UsageError
from rhapsode.text.normalising import DOCUMENT_BREAK, normalise

_MOST_MEGABYTES = 32
_SOURCE = "Pipe in `train-rnn.py --predict MODEL SEEDS` or `rhapsode sample MODEL -0`."
_DOCUMENT_BREAK = re.compile(r"(?:\r\n|\r(?!\n)|\n){3,}")


def read_samples(stream: BinaryIO) -> list[str]:
    """The samples, normalised. What follows the last NUL is a sample that was never finished, and is left."""
    data = b"" if stream.isatty() else stream.read(_MOST_MEGABYTES * 2**20 + 1)
    if not data:
        raise UsageError(f"Standard input is empty, with no NUL-terminated sample. {_SOURCE}")
    if len(data) > _MOST_MEGABYTES * 2**20:
        raise UsageError(f"Standard input is over {_MOST_MEGABYTES} MB. Pipe in fewer samples at a time.")
    finished, nul, _ = data.rpartition(b"\0")
    if not nul:
        raise UsageError(f"Standard input has no NUL in it, and each sample must end with one. {_SOURCE}")
    try:
        text = finished.decode()
    except UnicodeDecodeError as error:
        raise UsageError(
            f"Standard input is not UTF-8 (at byte {error.start}). Convert it with `iconv -t UTF-8`."
        ) from None
    return [normalise_sample(sample) for sample in text.split("\0")]


def normalise_sample(sample: str) -> str:
    """A sample with each of its documents normalised, and the breaks between them kept."""
    return DOCUMENT_BREAK.join(map(normalise, _DOCUMENT_BREAK.split(sample)))


def normalise_prompt(prompt: str) -> str:
    return normalise(prompt).lstrip()

"""The guard that reads meaning: its two pretrained models, and what happens without them."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rhapsode import hub
from rhapsode.console import say
from rhapsode.errors import SetupError

_CLASSIFIER = "unitary/toxic-bert"
_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_REVISIONS = {
    _CLASSIFIER: "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94",
    _EMBEDDER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
# The two models have the same vocabulary.
_FILES = [(_CLASSIFIER, "vocab.txt"), (_CLASSIFIER, "model.safetensors"), (_EMBEDDER, "model.safetensors")]

_RETRY_AFTER = 3600  # Seconds.
_WITHOUT = "only the word lists guard against hate, threats, self-harm and sexual violence"

_ONE_AT_A_TIME = threading.Lock()  # So that more bots and pages need no more memory, and download once.
_next_try = float("-inf")


def unavailable() -> str | None:
    """Why the classifier cannot run, in one line; None if it can. This asks no server."""
    if _cached():
        return None
    return (
        f"The guards' classifier has not been downloaded, so {_WITHOUT}. "
        "Run `rhapsode check` while online to fetch it (530 MB)."
    )


def prepare() -> None:
    """Fetch the classifier now, or raise SetupError."""
    for model, name in _FILES:
        hub.fetch(model, name, _REVISIONS[model])


def try_to_prepare() -> None:
    """Fetch the classifier if it is missing, or say that it cannot be had."""
    with _models():
        pass


def harms(
    texts: Sequence[str], *, profanity: bool, clock: Callable[[], float] = time.monotonic
) -> list[str | None]:
    """An objection to each text, or None. With no classifier to be had, there is none to any."""
    if not texts:
        return []
    with _models(clock) as paths:
        if not paths:
            return [None] * len(texts)
        from rhapsode_bot.guards import meaning

        return meaning.objections(texts, *paths, profanity=profanity)


def reads_as_distress(text: str) -> bool | None:
    """None if it cannot be told: the text is not English, or the models are not to be had."""
    with _models() as paths:
        if not paths:
            return None
        from rhapsode_bot.guards import meaning

        vocabulary, _, embedder = paths
        return meaning.shows_distress(text, vocabulary, embedder)


@contextmanager
def _models(clock: Callable[[], float] = time.monotonic) -> Iterator[list[Path]]:
    """Their files, or none. `meaning` is imported only with them: the cheap guards do without NumPy."""
    with _ONE_AT_A_TIME:
        paths = _cached() or _fetched(clock)
        if not paths:
            yield []
            return
        from safetensors import SafetensorError

        try:
            yield paths
        except (SafetensorError, OSError, ValueError) as error:
            # Posts wait, rather than go out unread.
            for path in filter(Path.exists, paths):
                hub.verify(path)
            folders = " and ".join(sorted({str(path.parents[2]) for path in paths}))
            raise SetupError(
                f"The guards' classifier cannot be read. Delete {folders}, and it is downloaded afresh."
            ) from error


def _cached() -> list[Path] | None:
    paths = [path for model, name in _FILES if (path := hub.cached(model, name, _REVISIONS[model]))]
    return paths if len(paths) == len(_FILES) else None


def _fetched(clock: Callable[[], float]) -> list[Path] | None:
    global _next_try
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE or clock() < _next_try:
        return None
    try:
        prepare()
    except (SetupError, OSError) as error:
        _next_try = clock() + _RETRY_AFTER
        say(f"{error} For now, {_WITHOUT}.")
    return _cached()

"""`rhapsode train`."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rhapsode.errors import UsageError
from rhapsode_corpora import ReadOptions, read
from rhapsode_train.settings import Overrides

_READ_AS_SUBWORDS = {"poetry", "hymns"}  # Verse is for rhyming, which needs tokens that are words or near it.
_NO_OVERRIDES, _USUAL_READING = Overrides(), ReadOptions()


def train(
    model: str,
    corpus: str,
    /,
    *more: str,
    encoding: Literal["features", "onehot", "subword", "word"] | None = None,
    preset: str | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    resume: bool = False,
    force: bool = False,
    start_from: Annotated[Path | None, Parameter(name="--from")] = None,
    seed: int | None = None,
    verbose: bool = False,
    overrides: Overrides = _NO_OVERRIDES,
    reading: ReadOptions = _USUAL_READING,
) -> int:
    """Learn a corpus and write a model file.

    Parameters
    ----------
    model
        The file to write. It gets the ending .h5.
    corpus
        A file, a folder, or a built-in name: kjv, kralicka, poetry, hymns.
    more
        Further sources.
    encoding
        How text is fed in. features unless the preset has another; subword writes the best text.
    preset
        default, original, vanilla, bilstm-char, bilstm-word, word-lstm, ngram, transformer or bard.
    minutes
        How long to train, at most. 5 unless --epochs is given.
    epochs
        Passes over the corpus, however long they take.
    resume
        Go on training the model.
    force
        Replace the model.
    start_from
        Start from this model, trained on something larger.
    seed
        With --epochs, the same number gives the same model.
    verbose
        Print the layers and settings.
    """
    from rhapsode import modelfile
    from rhapsode_train import run
    from rhapsode_train.loop import StopReason
    from rhapsode_train.request import Request

    path, sources = modelfile.model_path(model), [corpus, *more]
    if corpus.endswith(".h5"):
        raise UsageError(f"{corpus} is in the place of the corpus. The order is MODEL, then CORPUS.")
    _check_target(path, resume=resume, force=force, start_from=start_from)
    start = modelfile.read(start_from or path) if resume or start_from else None
    if not (encoding or start) and preset in (None, "default") and set(sources) <= _READ_AS_SUBWORDS:
        encoding = "subword"
    request = Request(
        path=path,
        asked_preset=preset,
        asked_encoding=encoding,
        overrides=overrides,
        start=start,
        resume=resume,
        minutes=minutes,
        epochs=epochs,
        seed=seed,
        verbose=verbose,
    )
    documents = read(sources, reading)
    _check_folder(path.parent)
    return 130 if run.train(request, documents) is StopReason.INTERRUPTED else 0


def _check_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(
            f"A model cannot be written in {folder}: {error.strerror}. Choose another."
        ) from None


def _check_target(path: Path, *, resume: bool, force: bool, start_from: Path | None) -> None:
    if resume and (force or start_from):
        raise UsageError("--resume goes on with the model as it is. Leave out --force and --from.")
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Choose another name for the model.")
    if path.exists() and not (resume or force):
        raise UsageError(
            f"{path} exists. Add --resume to train it further or --force to replace it "
            "(with make: RESUME=1 or FORCE=1)."
        )

"""`rhapsode train`."""

import math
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
    base: Annotated[Path | None, Parameter(name="--from")] = None,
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
    base
        Start from this model, trained on something larger.
    seed
        With --epochs, the same number gives the same model.
    verbose
        Print the layers and settings.
    """
    from rhapsode import modelfile
    from rhapsode_train import job, plan
    from rhapsode_train.loop import Ending

    path, sources = modelfile.model_path(model), [corpus, *more]
    if corpus.endswith(".h5"):
        raise UsageError(f"{corpus} is in the place of the corpus. The order is MODEL, then CORPUS.")
    _check_length(minutes, epochs, seed)
    _check_target(path, resume=resume, force=force, base=base)
    start = modelfile.read(base or path) if resume or base else None
    if not (encoding or start) and preset in (None, "default") and set(sources) <= _READ_AS_SUBWORDS:
        encoding = "subword"
    recipe = plan.choose(preset, encoding, overrides, start)
    documents = read(sources, reading)
    _check_folder(path.parent)
    task = job.Job(
        path=path, recipe=recipe, minutes=minutes, epochs=epochs, resume=resume, seed=seed, verbose=verbose
    )
    return 130 if job.train(task, documents) is Ending.INTERRUPTED else 0


def _check_length(minutes: float | None, epochs: float | None, seed: int | None) -> None:
    if minutes is not None and epochs is not None:
        raise UsageError("--minutes and --epochs both say how long to train. Give one of them.")
    for name, value in (("--minutes", minutes), ("--epochs", epochs)):
        if value is not None and not 0 < value < math.inf:
            raise UsageError(f"{name} is {value:g}. Give a number above 0.")
    if seed is not None and seed < 0:
        raise UsageError(f"--seed is {seed}. Give a whole number from 0 up.")


def _check_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(
            f"A model cannot be written in {folder}: {error.strerror}. Choose another."
        ) from None


def _check_target(path: Path, *, resume: bool, force: bool, base: Path | None) -> None:
    if resume and (force or base):
        raise UsageError("--resume goes on with the model as it is. Leave out --force and --from.")
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Choose another name for the model.")
    if path.exists() and not (resume or force):
        raise UsageError(
            f"{path} exists. Add --resume to train it further or --force to replace it "
            "(with make: RESUME=1 or FORCE=1)."
        )

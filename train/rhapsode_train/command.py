"""`rhapsode train`."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rhapsode.console import say
from rhapsode.errors import UsageError
from rhapsode_corpora import Corpus, ReadOptions, read
from rhapsode_train.settings import Overrides

_READ_AS_SUBWORDS = {"poetry", "hymns"}  # Verse is for rhyming, which needs tokens that are words or near it.
_BIBLES = {"kjv", "kralicka"}
# Any other option describes a network to train from nothing.
_FOR_ANY_MODEL = {"held_out", "keep_last"}
_NO_OVERRIDES, _USUAL_READING = Overrides(), ReadOptions()


def train(
    model: str,
    corpus: str,
    /,
    *more: str,
    encoding: Literal["features", "onehot", "subword", "word"] | None = None,
    preset: str | None = None,
    base: str | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    resume: bool = False,
    force: bool = False,
    start_from: Annotated[Path | None, Parameter(name="--from")] = None,
    seed: int | None = None,
    verbose: bool = False,
    overrides: Overrides = _NO_OVERRIDES,
    reading: ReadOptions = _USUAL_READING,
    from_nothing: Annotated[bool, Parameter(show=False)] = False,  # As train-rnn.py does by default.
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
        Train from nothing, and feed the text in this way. The default where there is no base is features.
    preset
        default, original, vanilla, bilstm-char, bilstm-word, word-lstm, ngram, transformer or bard.
    base
        The Llama-shaped model to fine-tune: its name on the Hugging Face hub, or a folder.
        The default for English is HuggingFaceTB/SmolLM2-360M.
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
    from rhapsode_train import bases, resources, run
    from rhapsode_train.loop import StopReason
    from rhapsode_train.request import Request

    path, sources = modelfile.model_path(model), [corpus, *more]
    if corpus.endswith(".h5"):
        raise UsageError(f"{corpus} is in the place of the corpus. The order is MODEL, then CORPUS.")
    _check_target(path, resume=resume, force=force, start_from=start_from)
    start = modelfile.read(start_from or path) if resume or start_from else None
    if base and (encoding or preset or start):
        raise UsageError(
            "--base decides the kind of model. Leave out --encoding, --preset, --from and --resume."
        )
    is_open = not (encoding or preset or start or from_nothing or overrides.given().keys() - _FOR_ANY_MODEL)
    if not (encoding or start or base) and preset in (None, "default") and set(sources) <= _READ_AS_SUBWORDS:
        encoding = "subword"
    request = Request(
        path=path,
        asked_preset="pretrained" if base else preset,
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
    check_room = partial(resources.check_room, folder=path.parent)
    if start and start.training.base:
        check_room(start.training.base.parameters)
    elif base or preset == "pretrained":
        request = replace(request, base=bases.load(base or bases.DEFAULT, check_room))
    elif is_open and _suits_the_default_base(sources, documents):
        try:
            request = replace(request, asked_encoding=None, base=bases.load(bases.DEFAULT, check_room))
        except bases.MissingBase:
            say(f"{bases.DEFAULT} cannot be fetched, so this model starts from nothing and will write worse.")
    return 130 if run.train(request, documents) is StopReason.INTERRUPTED else 0


def _suits_the_default_base(sources: list[str], corpus: Corpus) -> bool:
    from rhapsode.text.language import is_english
    from rhapsode_train.facts import facts_of

    if set(sources) <= _BIBLES or facts_of(corpus.texts, corpus.kind).is_word_list:
        return False
    return is_english("\n".join(corpus.texts))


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

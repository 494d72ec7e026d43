"""One training run, from the documents to the saved model. `train` reads from top to bottom."""

import gc
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rhapsode import modelfile
from rhapsode.arrays import Array
from rhapsode.console import say
from rhapsode.errors import ModelError, UsageError
from rhapsode.model import Model
from rhapsode.network.kinds import network_of
from rhapsode.record import CorpusFacts, Training
from rhapsode.text.fingerprints import Fingerprints
from rhapsode_corpora import Corpus
from rhapsode_train import xla
from rhapsode_train.checkpoints import BestCheckpoint
from rhapsode_train.destination import Destination
from rhapsode_train.display import display
from rhapsode_train.facts import facts_of
from rhapsode_train.loop import Loop, StopReason
from rhapsode_train.plan import Plan, make_plan
from rhapsode_train.request import Request
from rhapsode_train.schedule import Schedule

if TYPE_CHECKING:
    from rhapsode_train.nets.trainer import Trainer

_CLEARLY_WORSE = 1.05  # Times the bits a character. Two runs on one corpus differ by about 1%.
_LITTLE_TEXT = 100_000  # Characters.


def train(request: Request, corpus: Corpus, destination: Destination) -> bool:
    """False if it was interrupted."""
    texts = [text for text in map(request.cleaning.apply, corpus.texts) if text.strip()]
    facts = facts_of(texts, corpus.kind)
    _describe_corpus(request, corpus, facts, destination.resumed)
    if request.resume and request.start:
        facts = request.start.corpus

    xla.set_flags(is_pretrained=request.base_record is not None)
    from rhapsode_train.nets import HAS_GPU  # Seconds of start-up, so only once the input has passed.
    from rhapsode_train.nets.trainer import Trainer

    with _within_memory():
        plan = make_plan(request, texts, facts, gpu=HAS_GPU)
        fingerprints = _fingerprints(request, texts)
        rng = np.random.default_rng(request.seed)
        schedule = _schedule(request, plan)
        trainer = Trainer(plan, rng)
        record = _record(request, plan, trainer)
        model = Model(
            plan.encoding, request.cleaning, network_of(plan.layers, plan.window), fingerprints, facts, record
        )
        _describe_model(request, model, trainer, "the GPU" if HAS_GPU else "the CPU")
        optimiser = _resume(destination.resumed, record, trainer) if request.resume else {}
        best = BestCheckpoint(model, optimiser, len(record.history), plan.settings.keep_last)
        loop = Loop(plan, trainer, schedule, best, destination.checkpoints)
        if not request.resume:  # Or --resume would later take up an abandoned run in place of this one.
            destination.beside.unlink(missing_ok=True)
        with display() as shown:
            stop = loop.run(plan.batches(rng), shown, keep_optimiser=request.keep_optimiser)
    best = loop.saved
    if stop is StopReason.DIVERGED:
        raise _divergence(best, destination)
    if stop is StopReason.INTERRUPTED:
        stays = f" {destination.path} is as it was." if destination.replaces else ""
        say(f"Saved {destination.checkpoints}: {_figure(best)}{stays} Add --resume to go on.")
        return False
    _describe_stop(request, stop, schedule)
    is_same_model = request.resume and destination.resumed == destination.path
    if destination.replaces and not (request.force or is_same_model):
        _refuse_if_worse(best, plan, destination)
    destination.finish()
    outcome = (
        f"Saved {request.path}"
        if best.improved or not is_same_model
        else f"Nothing beat {request.path}, so it stays"
    )
    say(f"{outcome}: {_figure(best)}")
    return True


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Keras has no class for this. TensorFlow says it in the name of its own, and JAX in the message.
        if not isinstance(error, MemoryError) and not re.search("(?i)resource_?exhausted", repr(error)):
            raise
        gc.freeze()  # TensorFlow aborts with a double free if the variables of the failed step are collected.
        raise ModelError(
            "Training ran out of memory. Lower --batch-size, --context, --width or --layers."
        ) from None


def _describe_corpus(request: Request, corpus: Corpus, facts: CorpusFacts, resumed: Path) -> None:
    if request.resume and request.start and request.start.corpus.digest != facts.digest:
        raise UsageError(
            f"{resumed} was trained on other text. Give it the same corpus, or a new name and --from."
        )
    for line in corpus.summary():
        say(line)
    if request.start or request.base:
        return
    if facts.characters < _LITTLE_TEXT and not facts.is_word_list:
        say(
            f"{facts.characters:,} characters is too little text to learn a language: expect nonsense. "
            "Add more, or start from a pretrained --base."
        )
    if corpus.kind in ("verse", "lyrics") and request.encoding_name == "features":
        say("This model will not rhyme to order. For that, with English verse, use --encoding subword.")


def _fingerprints(request: Request, texts: list[str]) -> Fingerprints:
    """A model that starts from another can recite that one's corpus too."""
    start = request.start
    if start and request.resume:
        return start.fingerprints
    own = Fingerprints.of(texts, with_names=request.base_record is not None)
    return own.besides(start.fingerprints) if start else own


def _schedule(request: Request, plan: Plan) -> Schedule:
    return Schedule(
        math.inf if request.epochs else request.seconds,
        plan.steps(request.epochs or plan.settings.most_epochs),
        time.monotonic,
        evaluations=plan.settings.evaluations,
        repeatable=bool(request.epochs) and request.seed is not None,
    )


def _record(request: Request, plan: Plan, trainer: "Trainer") -> Training:
    if request.resume and request.start:
        return replace(request.start.training, settings=asdict(plan.settings))
    return Training(
        preset=request.preset_name,
        encoding=request.encoding_name,
        parameters=sum(trainer.parameters()),
        settings=asdict(plan.settings),
        history=[],
        kept=0,
        progress=0.0,
        running=True,
        base=request.base_record,
        sources=[Path(each).name for each in request.sources],
    )


def _resume(path: Path, record: Training, trainer: "Trainer") -> dict[str, Array]:
    """Restore the stored optimiser, and give its state."""
    state = modelfile.read_optimiser(path)
    if state and not trainer.restore_optimiser(state):
        say("The stored optimiser does not fit these options, so it starts afresh. The weights go on.")
    checkpoint = record.checkpoint
    bits = checkpoint.held_out_bits
    say(f"Going on from step {checkpoint.steps:,} of {path}, at {bits:.3f} bits a character.")
    return state


def _describe_model(request: Request, model: Model, trainer: "Trainer", device: str) -> None:
    training = model.training
    length = f"up to {request.seconds / 60:g} min"
    if request.epochs:
        length = "1 epoch" if request.epochs == 1 else f"{request.epochs:g} epochs"
    what = (
        f"Training the {training.preset} preset ({training.encoding}, {len(model.encoding.pieces):,} tokens, "
        f"{training.parameters:,} parameters)"
    )
    if training.base:
        what = f"Fine-tuning {training.base.name} (licence: {training.base.licence})"
    say(f"{what} on {device} for {length}. Ctrl-C stops and saves.")
    if request.verbose:
        for layer, parameters in zip(model.network.layers, trainer.parameters(), strict=True):
            options = ", ".join(f"{name} {value}" for name, value in layer.options.items() if value)
            say(f"  {layer.kind:<15}{parameters:>12,}  {options}")
        say("  " + ", ".join(f"{name} {value}" for name, value in training.settings.items() if value))


def _describe_stop(request: Request, stop: StopReason, schedule: Schedule) -> None:
    if stop is StopReason.OVERFITTED:
        say("Stopped early: the held-out loss has turned, as the model began to learn by heart.")
    elif not request.epochs and schedule.seconds < 0.9 * request.seconds:
        say("Finished early: this corpus has no more to teach. More text would help; more time would not.")


def _figure(best: BestCheckpoint) -> str:
    return f"{best.bits:.3f} bits a character on held-out text."


def _divergence(best: BestCheckpoint, destination: Destination) -> ModelError:
    if destination.resumed == destination.path and not best.improved:
        destination.beside.unlink(missing_ok=True)  # It is only a copy.
    left = (
        f"The last good model stays in {destination.path}"
        if destination.path.exists()
        else "Nothing was saved"
    )
    if destination.beside.exists():
        left += f", and this run's best is {destination.beside}"
    return ModelError(f"The loss became NaN or ran away. {left}. Try a lower --learning-rate.")


def _refuse_if_worse(best: BestCheckpoint, plan: Plan, destination: Destination) -> None:
    try:
        model = modelfile.read(destination.path)
        old = model.score(plan.held_out).bits_per_char
    except ModelError:
        return  # Any model is better than a damaged one.
    is_by_hash = model.has_documents and model.corpus.post_lengths
    if not is_by_hash or model.training.held_out_amount != best.model.training.held_out_amount:
        # It held out other text, so it may have learnt this. Its own figure is not flattered.
        old = max(old, model.training.checkpoint.held_out_bits)
    if best.bits > _CLEARLY_WORSE * old:
        raise ModelError(
            f"{destination.path} stays: it scores {old:.3f} bits a character on the held-out text and "
            f"the new model {best.bits:.3f}. To use the new one anyway, rename {destination.reject()}."
        )

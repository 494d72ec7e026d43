"""One training job from start to end: prepares the text and the network, runs the loop, says how it went."""

import gc
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rhapsode import modelfile
from rhapsode.arrays import Array, Ids
from rhapsode.console import say
from rhapsode.errors import ModelError, UsageError
from rhapsode.model import Model, join, opening_token
from rhapsode.record import Checkpoint, CorpusFacts, Training
from rhapsode.text.fingerprints import Fingerprints
from rhapsode_corpora import Corpus
from rhapsode_train import batches
from rhapsode_train.display import display
from rhapsode_train.facts import facts_of
from rhapsode_train.held_out import split
from rhapsode_train.keeper import Keeper
from rhapsode_train.loop import Ending, Run, Text
from rhapsode_train.pacing import Budget, Pacer
from rhapsode_train.plan import Plan, Recipe, plan_for, settings_for
from rhapsode_train.sizing import Scale

if TYPE_CHECKING:
    from rhapsode_train.nets.learner import Learner

_DEFAULT_MINUTES = 5.0
_LITTLE_TEXT = 100_000  # Characters.
_RUN = 512  # Characters, about, that a stream reads before it jumps.


@dataclass(frozen=True, kw_only=True)
class Job:
    path: Path
    recipe: Recipe
    minutes: float | None = None
    epochs: float | None = None
    resume: bool = False
    seed: int | None = None
    verbose: bool = False

    @property
    def seconds(self) -> float:
        """The time that the network is sized for."""
        return 60 * (self.minutes or _DEFAULT_MINUTES)


def train(job: Job, corpus: Corpus) -> Ending:
    texts = [text for text in map(job.recipe.cleaning.apply, corpus.texts) if text.strip()]
    facts = facts_of(texts, corpus.kind)
    _introduce(job, corpus, facts)
    with _within_memory():
        plan, text = _prepare(job, texts, facts)
        run = _start(job, plan, text, facts, _fingerprints(job, texts))
        with display() as shown:
            ending = run.until_done(shown)
    _conclude(job, run.keeper, ending, run.pacer)
    return ending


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


def _prepare(job: Job, texts: list[str], facts: CorpusFacts) -> tuple[Plan, Text]:
    from rhapsode_train.nets import HAS_GPU  # Seconds of start-up, so only once the input has passed.

    scale = Scale(facts.characters, job.seconds, job.recipe.encoding_name, HAS_GPU, job.epochs)
    settings = settings_for(job.recipe, scale, resuming=job.resume)
    parts = split(texts, facts, settings.held_out)
    learnt = join([*parts.training, ""], facts.has_documents)
    held_out = join(parts.held_out, facts.has_documents)
    plan = plan_for(job.recipe, settings, learnt, held_out, resuming=job.resume)
    return plan, Text(plan.encoding.encode(learnt), len(learnt), parts.held_out)


def _start(job: Job, plan: Plan, text: Text, facts: CorpusFacts, fingerprints: Fingerprints) -> Run:
    from rhapsode_train.nets import HAS_GPU
    from rhapsode_train.nets.learner import Learner
    from rhapsode_train.nets.part import Context

    encoding, settings, rng = plan.encoding, plan.settings, np.random.default_rng(job.seed)
    pacer = Pacer(_budget(job, plan, len(text.ids)), time.monotonic)
    context = Context(encoding, settings, _frequencies(text.ids, len(encoding.pieces)), rng)
    learner = Learner(plan.layers, plan.window, context)
    record = _record(job, plan, learner)
    model = Model(encoding, job.recipe.cleaning, learner.network(), fingerprints, facts, record)
    _announce(job, model, learner, "the GPU" if HAS_GPU else "the CPU")
    optimiser = _take_up(job.path, record.checkpoint, learner) if job.resume else {}
    keeper = Keeper(job.path, model, optimiser, keep_last=settings.keep_last)
    # A resumed run goes on at the rate where it stopped, but a finished one stopped at zero.
    peak = settings.learning_rate * max(1 - record.progress, 0.5)
    source = _batches(text.ids, plan, opening_token(encoding, facts.has_documents), rng)
    return Run(learner, source, text, keeper, pacer, lambda: pacer.rate(peak, settings.warmup))


def _introduce(job: Job, corpus: Corpus, facts: CorpusFacts) -> None:
    if job.resume and job.recipe.base and job.recipe.base.corpus.digest != facts.digest:
        raise UsageError(
            f"{job.path} was trained on other text. Give it the same corpus, or a new name and --from."
        )
    for line in corpus.summary():
        say(line)
    if facts.characters < _LITTLE_TEXT and not job.recipe.base and not facts.is_word_list:
        say(
            f"{facts.characters:,} characters is too little text to learn a language: expect nonsense. "
            "Add more, or start --from a model of a larger corpus."
        )
    if corpus.kind in ("verse", "lyrics") and job.recipe.encoding_name == "features" and not job.recipe.base:
        say("This model will not rhyme to order. For that, with English verse, use --encoding subword.")


def _fingerprints(job: Job, texts: list[str]) -> Fingerprints:
    """A model that starts from another can recite that one's corpus too."""
    base = job.recipe.base
    if base and job.resume:
        return base.fingerprints
    return Fingerprints.of(texts).besides(base.fingerprints) if base else Fingerprints.of(texts)


def _frequencies(ids: Ids, size: int) -> Array:
    chunks = np.array_split(ids, len(ids) // 1_000_000 + 1)  # bincount would widen them all to 8 bytes.
    counts: Array = np.sum([np.bincount(chunk, minlength=size) for chunk in chunks], 0)
    return (counts + 0.1) / len(ids)


def _budget(job: Job, plan: Plan, tokens: int) -> Budget:
    settings = plan.settings
    tokens_a_step = settings.batch_size * (1 if plan.window else settings.context)
    steps = math.ceil((job.epochs or settings.most_epochs) * tokens / tokens_a_step)
    if job.epochs:
        return Budget(math.inf, steps, repeatable=job.seed is not None)
    return Budget(job.seconds, steps)


def _batches(ids: Ids, plan: Plan, opening: int, rng: np.random.Generator) -> Iterator[batches.Batch]:
    rows, context = plan.settings.batch_size, plan.settings.context
    if plan.window:
        return batches.windows(ids, rows, context, rng)
    run = max(2, min(_RUN, len(ids) // rows) // context) if plan.settings.stateful else 1
    return batches.streams(ids, rows, context, run, opening, rng)


def _record(job: Job, plan: Plan, learner: "Learner") -> Training:
    recipe = job.recipe
    if job.resume and recipe.base:
        return replace(recipe.base.training, settings=asdict(plan.settings))
    return Training(
        preset=recipe.preset_name,
        encoding=recipe.encoding_name,
        parameters=sum(learner.parameters()),
        settings=asdict(plan.settings),
        history=[],
        kept=0,
        progress=0.0,
        running=True,
    )


def _take_up(path: Path, checkpoint: Checkpoint, learner: "Learner") -> dict[str, Array]:
    """Go on where the stored run left off. Gives the state of its optimiser."""
    state = modelfile.read_optimiser(path)
    if not learner.restore_optimiser(state):
        say("The stored optimiser does not fit these options, so it starts afresh. The weights go on.")
    say(f"Going on from step {checkpoint.steps:,}, at {checkpoint.held_out_bits:.3f} bits a character.")
    return state


def _announce(job: Job, model: Model, learner: "Learner", device: str) -> None:
    training = model.training
    length = f"up to {job.seconds / 60:g} min"
    if job.epochs:
        length = "1 epoch" if job.epochs == 1 else f"{job.epochs:g} epochs"
    say(
        f"Training the {training.preset} preset ({training.encoding}, {len(model.encoding.pieces):,} tokens, "
        f"{training.parameters:,} parameters) on {device} for {length}. Ctrl-C stops and saves."
    )
    if job.verbose:
        for layer, parameters in zip(model.network.layers, learner.parameters(), strict=True):
            options = ", ".join(f"{name} {value}" for name, value in layer.options.items() if value)
            say(f"  {layer.kind:<15}{parameters:>12,}  {options}")
        say("  " + ", ".join(f"{name} {value}" for name, value in training.settings.items() if value))


def _conclude(job: Job, keeper: Keeper, ending: Ending, pacer: Pacer) -> None:
    if ending is Ending.DIVERGED:
        left = (
            f"The last good model stays in {job.path}" if math.isfinite(keeper.best) else "Nothing was saved"
        )
        raise ModelError(f"The loss became NaN or ran away. {left}. Try a lower --learning-rate.")
    if ending is Ending.TURNED:
        say("Stopped early: the held-out loss has turned, as the model began to learn by heart.")
    elif ending is Ending.DONE and not job.epochs and pacer.seconds < 0.9 * job.seconds:
        say("Finished early: this corpus has no more to teach. More text would help; more time would not.")
    more = " Add --resume to go on." if ending is Ending.INTERRUPTED else ""
    outcome = f"Saved {job.path}" if keeper.improved else f"Nothing beat {job.path}, so it stays"
    say(f"{outcome}: {keeper.best:.3f} bits a character on held-out text.{more}")

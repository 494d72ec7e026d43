"""The playground: a prompt in, a sample and its best part out."""

import json
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Self

from flask import Blueprint, Response, render_template, request, stream_with_context
from flask.typing import ResponseReturnValue

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode.model import Model
from rhapsode.report.contents import repetition_of_corpus, repetition_of_text
from rhapsode.sampling.form import format_syllables, parse_syllables
from rhapsode.sampling.options import HIGHEST_TEMPERATURE, SamplingOptions
from rhapsode.text.normalising import normalise
from rhapsode.verse.lexicon import can_rhyme
from rhapsode_bot.bots.recipe import Recipe, next_prompts
from rhapsode_bot.compose.preview import Preview, make_preview
from rhapsode_bot.config import BotConfig
from rhapsode_bot.config.prompts import LONGEST_PROMPT
from rhapsode_bot.services import usual_limits
from rhapsode_bot.web.context import LoadedModels, current_context, current_queue
from rhapsode_bot.web.filters import without_flags

STREAM = "application/x-ndjson"
# The ranges of the form's number fields. Only the length has a tighter one here, since a person is waiting.
_BOUNDS = {"temperature": (0, HIGHEST_TEMPERATURE), "length": (1, 2000)}
_DEFAULT_OPTIONS = SamplingOptions(length=500)

pages = Blueprint("playground", __name__)


@dataclass(frozen=True)
class PlaygroundForm:
    model: str
    bot: str = ""
    prompt: str = ""  # The page calls it the seed, as seeds.txt does.
    options: SamplingOptions = _DEFAULT_OPTIONS

    @property
    def syllables(self) -> str:
        return format_syllables(self.options.syllables)

    @classmethod
    def of_bot(cls, bot: BotConfig, model: str) -> Self:
        (prompt,) = next_prompts(current_queue().ledger, bot, 1)
        return cls(model, bot.name, prompt, replace(bot.sampling, length=_DEFAULT_OPTIONS.length))

    @classmethod
    def read(cls, fields: Mapping[str, str]) -> Self:
        prompt = normalise(fields.get("seed", ""))
        if len(prompt) > LONGEST_PROMPT:
            raise UsageError(f"The seed has {len(prompt):,} characters. Shorten it to {LONGEST_PROMPT:,}.")
        options = SamplingOptions(
            temperature=_number(fields, "temperature", float),
            length=int(_number(fields, "length", int)),
            rhyme=fields.get("rhyme", "").strip().upper(),
            syllables=parse_syllables(fields.get("syllables", "")),
        )
        return cls(fields.get("model", ""), fields.get("bot", ""), prompt, options)


@pages.get("/")
def blank() -> str:
    loaded = current_context().load_models()
    first = next(iter(loaded.models), "")
    forms = _forms_of_bots(loaded).values()
    form = next((each for each in forms if each.model == first), PlaygroundForm(first))
    return _page(loaded, form, preview=None)


@pages.post("/warm")
def warm() -> ResponseReturnValue:
    """Load a pretrained model's weights while the person is still typing."""
    context = current_context()
    model = context.load_models().model(request.form.get("model", ""))
    if model.is_pretrained:
        with context.weights.of(model) as ready:
            ready.generate("", 1, SamplingOptions(length=1))
    return "", 204


@pages.post("/")
def sample() -> ResponseReturnValue:
    context = current_context()
    form = PlaygroundForm.read(request.form)
    loaded = context.load_models()
    recipe = context.recipe(form.bot)
    model = loaded.model(form.model)

    def draw(on_text: Callable[[str], None] | None) -> Preview:
        with context.weights.of(model) as ready:
            return make_preview(ready, recipe.limits, recipe.guards, form.prompt, form.options, on_text)

    def show(preview: Preview) -> str:
        prompt = form.prompt.strip()
        used = {limit.name for limit in recipe.limits}
        return _page(
            loaded,
            form,
            preview=preview,
            prompt_length=len(prompt) if preview.sample.startswith(prompt) else 0,
            advice=_advice(preview, form, recipe),
            framed=recipe.framed(preview.part),
            limits=recipe.limits,
            other_limits=[each for each in usual_limits() if each.name not in used],
            unreadable=model.unreadable(form.prompt)[:12],
            repetition=repetition_of_text(preview.sample),
            corpus=repetition_of_corpus(model),
        )

    if request.accept_mimetypes.best == STREAM:
        return Response(stream_with_context(_stream(draw, show)), mimetype=STREAM)
    return show(draw(None))


def _stream(
    draw: Callable[[Callable[[str], None]], Preview], show: Callable[[Preview], str]
) -> Iterator[str]:
    """Lines of JSON: the `text` so far, again and again, and then the `page` or an `error`."""
    texts: SimpleQueue[str | None] = SimpleQueue()
    reader_left = threading.Event()

    def on_text(text: str) -> None:
        if reader_left.is_set():
            raise UsageError("Nobody is waiting for this sample.")
        texts.put(text)

    with ThreadPoolExecutor(1) as pool:
        drawn = pool.submit(draw, on_text)
        drawn.add_done_callback(lambda _: texts.put(None))
        try:
            for text in iter(texts.get, None):
                yield json.dumps({"text": text}) + "\n"
            yield json.dumps({"page": show(drawn.result())}) + "\n"
        except RhapsodeError as error:
            yield json.dumps({"error": without_flags(str(error))}) + "\n"
        finally:
            reader_left.set()


def _advice(preview: Preview, form: PlaygroundForm, recipe: Recipe) -> str:
    """What could get past the preview's objection."""
    if form.options.form:
        if not all(limit.fits(preview.part) for limit in recipe.limits):
            return "Ask for fewer lines or syllables."
    elif form.prompt.strip() and recipe.guards.objection_to_words(form.prompt):
        return "Change the seed."
    if form.options.temperature == 0:
        return "At temperature 0 every sample is the same: raise it, or change the seed."
    return "Sample again." if preview.part else "Sample again, or ask for a longer one."


def _page(loaded: LoadedModels, form: PlaygroundForm, **result: object) -> str:
    return render_template(
        "playground.html",
        loaded=loaded,
        form=form,
        bots=_forms_of_bots(loaded),
        no_verse={name: _why_no_verse(model) for name, model in loaded.models.items()},
        **result,
    )


def _forms_of_bots(loaded: LoadedModels) -> dict[str, PlaygroundForm]:
    bots = current_context().bots
    return {name: PlaygroundForm.of_bot(bot, loaded.of_bot.get(name, "")) for name, bot in bots.items()}


def _why_no_verse(model: Model) -> str:
    """In the sampler's own words. Empty for a model that can rhyme."""
    try:
        if not can_rhyme(model):
            model.generate("", 1, SamplingOptions(rhyme="AA"))
    except RhapsodeError as error:
        return without_flags(str(error))
    return ""


def _number(fields: Mapping[str, str], name: str, kind: type[float] | type[int]) -> float:
    try:
        value = kind(fields.get(name) or getattr(_DEFAULT_OPTIONS, name))
    except ValueError:
        value = math.nan
    low, high = _BOUNDS[name]
    if not low <= value <= high:
        raise UsageError(f"Give a {'whole ' * (kind is int)}number from {low} to {high:,} for the {name}.")
    return value

"""The playground: a prompt in, a sample and its best part out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from flask import Blueprint, render_template, request

from rhapsode.errors import UsageError
from rhapsode.report.contents import repetition_of_corpus, repetition_of_text
from rhapsode.sampling.form import format_syllables, parse_syllables
from rhapsode.sampling.options import HIGHEST_TEMPERATURE, SamplingOptions
from rhapsode.text.normalising import normalise
from rhapsode_bot.compose.preview import make_preview
from rhapsode_bot.config import BotConfig
from rhapsode_bot.services import usual_limits
from rhapsode_bot.web.context import LoadedModels, current_context

LONGEST_PROMPT = 1000  # Characters.
# The ranges of the form's number fields. Only the length has a tighter one here, since a person is waiting.
BOUNDS = {"temperature": (0, HIGHEST_TEMPERATURE), "length": (1, 2000)}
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
    def default(cls, model: str, bot: BotConfig | None) -> Self:
        if bot is None:
            return cls(model)
        return cls(model, bot.name, options=replace(bot.sampling, length=_DEFAULT_OPTIONS.length))

    @classmethod
    def read(cls, fields: Mapping[str, str]) -> Self:
        prompt = normalise(fields.get("seed", ""))
        if len(prompt) > LONGEST_PROMPT:
            raise UsageError(f"The seed has {len(prompt):,} characters. Shorten it to {LONGEST_PROMPT:,}.")
        options = SamplingOptions(
            temperature=_number(fields, "temperature"),
            length=int(_number(fields, "length")),
            rhyme=fields.get("rhyme", "").strip().upper(),
            syllables=parse_syllables(fields.get("syllables", "")),
        )
        return cls(fields.get("model", ""), fields.get("bot", ""), prompt, options)


@pages.get("/")
def blank() -> str:
    loaded = current_context().load_models()
    name = next(iter(loaded.models), "")
    return _page(loaded, PlaygroundForm.default(name, loaded.bots.get(name)), preview=None)


@pages.post("/")
def sample() -> str:
    context = current_context()
    form = PlaygroundForm.read(request.form)
    loaded = context.load_models()
    limits, guards = context.rules(form.bot)
    model = loaded.model(form.model)
    preview = make_preview(model, limits, guards, form.prompt, form.options)
    return _page(
        loaded,
        form,
        preview=preview,
        limits=limits,
        other_limits=[each for each in usual_limits() if each.name not in {limit.name for limit in limits}],
        unreadable=model.unreadable(form.prompt)[:12],
        repetition=repetition_of_text(preview.sample),
        corpus=repetition_of_corpus(model),
    )


def _page(loaded: LoadedModels, form: PlaygroundForm, **result: object) -> str:
    defaults = {name: PlaygroundForm.default(name, loaded.bots.get(name)) for name in loaded.models}
    bots = current_context().bots
    return render_template(
        "playground.html", loaded=loaded, form=form, defaults=defaults, bots=bots, bounds=BOUNDS, **result
    )


def _number(fields: Mapping[str, str], name: str) -> float:
    try:
        value = float(fields.get(name) or getattr(_DEFAULT_OPTIONS, name))
    except ValueError:
        value = math.nan
    low, high = BOUNDS[name]
    if not low <= value <= high:
        raise UsageError(f"Give a number from {low} to {high:,} for the {name}.")
    return value

"""The playground: a seed in, a sample and its best part out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from flask import Blueprint, render_template, request

from rhapsode.errors import UsageError
from rhapsode.report.contents import repetition_of_corpus, repetition_of_text
from rhapsode.sampling.form import MOST_SYLLABLES
from rhapsode.text.normalising import normalise
from rhapsode_bot.config import BotConfig
from rhapsode_bot.web.context import Shelf, current_studio, usual_limits
from rhapsode_bot.compose.preview import try_out

LONGEST_SEED = 1000  # Characters.
BOUNDS = {"temperature": (0, 5), "length": (1, 2000), "syllables": (0, MOST_SYLLABLES)}

pages = Blueprint("playground", __name__)


@dataclass(frozen=True)
class Wish:
    """The form."""

    model: str
    bot: str = ""
    seed: str = ""
    temperature: float = 0.7
    length: int = 500
    rhyme: str = ""
    syllables: int = 0

    @classmethod
    def usual(cls, model: str, bot: BotConfig | None) -> Self:
        if bot is None:
            return cls(model)
        return cls(model, bot.name, temperature=bot.temperature, rhyme=bot.rhyme, syllables=bot.syllables)

    @classmethod
    def read(cls, form: Mapping[str, str]) -> Self:
        seed, rhyme = normalise(form.get("seed", "")), form.get("rhyme", "").strip().upper()
        if len(seed) > LONGEST_SEED:
            raise UsageError(f"The seed has {len(seed):,} characters. Shorten it to {LONGEST_SEED:,}.")
        return cls(
            model=form.get("model", ""),
            bot=form.get("bot", ""),
            seed=seed,
            temperature=_number(form, "temperature", cls.temperature),
            length=int(_number(form, "length", cls.length)),
            rhyme=rhyme,
            syllables=int(_number(form, "syllables", cls.syllables)),
        )


@pages.get("/")
def blank() -> str:
    shelf = current_studio().shelf()
    name = next(iter(shelf.models), "")
    return _page(shelf, Wish.usual(name, shelf.bots.get(name)), trial=None)


@pages.post("/")
def sample() -> str:
    studio, wish = current_studio(), Wish.read(request.form)
    shelf, (limits, guards) = studio.shelf(), studio.rules(wish.bot)
    model = shelf.model(wish.model)
    trial = try_out(
        model,
        limits,
        guards,
        prompt=wish.seed,
        length=wish.length,
        temperature=wish.temperature,
        rhyme=wish.rhyme,
        syllables=wish.syllables,
    )
    return _page(
        shelf,
        wish,
        trial=trial,
        limits=limits,
        other_limits=[each for each in usual_limits() if each.name not in {limit.name for limit in limits}],
        unreadable=model.unreadable(wish.seed)[:12],
        repetition=repetition_of_text(trial.sample),
        corpus=repetition_of_corpus(model),
    )


def _page(shelf: Shelf, wish: Wish, **result: object) -> str:
    usual = {name: Wish.usual(name, shelf.bots.get(name)) for name in shelf.models}
    bots = current_studio().bots
    return render_template(
        "playground.html", shelf=shelf, wish=wish, usual=usual, bots=bots, bounds=BOUNDS, **result
    )


def _number(form: Mapping[str, str], name: str, default: float) -> float:
    try:
        value = float(form.get(name) or default)
    except ValueError:
        value = math.nan
    low, high = BOUNDS[name]
    if not low <= value <= high:
        raise UsageError(f"Give a number from {low} to {high:,} for the {name}.")
    return value

"""What the page works with: the models, and the queue if there are bots."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from flask import abort, current_app, g, request

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode.model import Model
from rhapsode.modelfile import model_path
from rhapsode.report.contents import named, repetition_of_text
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.bots.generate import model_at
from rhapsode_bot.bots.health import Health
from rhapsode_bot.bots.queue import PostQueue
from rhapsode_bot.bots.recipe import Recipe
from rhapsode_bot.compose.preview import make_preview
from rhapsode_bot.config import BotConfig
from rhapsode_bot.guards import Guards
from rhapsode_bot.services import usual_limits
from rhapsode_bot.web.weights import Weights


@dataclass(frozen=True)
class LoadedModels:
    models: dict[str, Model]
    troubles: dict[str, str]  # Why each of the others cannot be opened.
    of_bot: dict[str, str]  # The name of each bot's model.

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise UsageError(self.troubles.get(name, "That model is not on offer. Reload the page."))
        return self.models[name]


@dataclass(frozen=True)
class WebContext:
    given: Sequence[Path]  # The models on the command line.
    queue: PostQueue | None
    weights: Weights = field(default_factory=Weights)

    @property
    def bots(self) -> Mapping[str, BotConfig]:
        return self.queue.config.bots if self.queue else {}

    def load_models(self) -> LoadedModels:
        """The models as their files are now. Each is read again only when its file changes."""
        loaded, bots = LoadedModels({}, {}, {}), self.bots.values()
        for name, path in named([*self.given, *(bot.model for bot in bots)]).items():
            try:
                loaded.models[name] = model_at(path).get()
            except RhapsodeError as error:
                loaded.troubles[name] = str(error)
            for bot in bots:
                if model_path(bot.model).resolve() == model_path(path).resolve():
                    loaded.of_bot[bot.name] = name
        return loaded

    def bot_named(self, name: str | None) -> str | None:
        if not name and len(self.bots) > 1:
            raise UsageError("There are several bots now. Reload the page, and choose one.")
        return name

    def recipe(self, bot: str | None) -> Recipe:
        """What a post has to meet."""
        if self.queue and self.bots:
            return self.queue.recipe(self.bot_named(bot))
        return Recipe.plain()

    def warm_up(self) -> None:
        """Refuse a bad model on the command line, and load all that the first answer would wait for."""
        for path in self.given:
            model_at(path).get()
        for bot in self.bots:
            self.recipe(bot)
        for model in self.load_models().models.values():
            if model.is_pretrained:  # Loaded when the playground turns to it.
                continue
            preview = make_preview(
                model, usual_limits(), Guards(), "Amen, amen.\n", SamplingOptions(length=20)
            )
            repetition_of_text(preview.sample)
            with suppress(RhapsodeError):
                model.generate("", 1, SamplingOptions(rhyme="AA"))


def current_context() -> WebContext:
    return cast(WebContext, current_app.extensions["context"])


def current_health() -> Health:
    """Read once a request, after its action."""
    if "health" not in g:
        g.health = current_queue().health()
    return cast(Health, g.health)


def seen_version() -> str:
    """A request that names no version matches none."""
    return request.form.get("version", "")


def current_queue() -> PostQueue:
    return current_context().queue or abort(
        404, "There is no bot here. Run `rhapsode init`, then start `rhapsode web` again."
    )

"""What the page works with: the models, and the queue if there are bots."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from flask import abort, current_app

from rhapsode.errors import RhapsodeError, UsageError
from rhapsode.model import Model
from rhapsode.modelfile import model_path
from rhapsode.report.contents import named, repetition_of_text
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.bots.generate import model_at
from rhapsode_bot.bots.queue import PostQueue
from rhapsode_bot.compose.preview import make_preview
from rhapsode_bot.config import BotConfig
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import Limit
from rhapsode_bot.services import usual_limits


@dataclass(frozen=True)
class LoadedModels:
    models: dict[str, Model]
    troubles: dict[str, str]  # Why each of the others cannot be opened.
    bots: dict[str, BotConfig]  # The first bot that uses each model.

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise UsageError(self.troubles.get(name, "That model is not on offer. Reload the page."))
        return self.models[name]


@dataclass(frozen=True)
class WebContext:
    given: Sequence[Path]  # The models on the command line.
    queue: PostQueue | None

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
                    loaded.bots.setdefault(name, bot)
        return loaded

    def rules(self, bot: str | None) -> tuple[list[Limit], Guards]:
        """What a post has to meet. With no bot to go by, it has to fit every service."""
        if self.queue and self.bots:
            return self.queue.limits(bot), self.queue.guards(bot)
        return usual_limits(), Guards()

    def warm_up(self) -> None:
        """Refuse a bad model on the command line, and load all that the first answer would wait for."""
        for path in self.given:
            model_at(path).get()
        for bot in self.bots:
            self.rules(bot)
        for model in self.load_models().models.values():
            preview = make_preview(
                model, usual_limits(), Guards(), "Amen, amen.\n", SamplingOptions(length=20)
            )
            repetition_of_text(preview.sample)
            with suppress(RhapsodeError):
                model.generate("", 1, SamplingOptions(rhyme="AA"))


def current_context() -> WebContext:
    return cast(WebContext, current_app.extensions["context"])


def current_queue() -> PostQueue:
    return current_context().queue or abort(
        404, "There is no bot here. Run `rhapsode init`, then start `rhapsode web` again."
    )

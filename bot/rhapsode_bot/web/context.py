"""What the page works with: the models, and the desk if there are bots."""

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
from rhapsode_bot import services
from rhapsode_bot.config import BotConfig
from rhapsode_bot.bots.queue import Desk
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import Limit
from rhapsode_bot.bots.generate import model_at
from rhapsode_bot.compose.preview import try_out


@dataclass(frozen=True)
class Shelf:
    models: dict[str, Model]
    troubles: dict[str, str]  # Why each of the others cannot be opened.
    bots: dict[str, BotConfig]  # The first bot that speaks with each model.

    def model(self, name: str) -> Model:
        if name not in self.models:
            raise UsageError(self.troubles.get(name, "That model is not on offer. Reload the page."))
        return self.models[name]


@dataclass(frozen=True)
class Studio:
    given: Sequence[Path]  # The models on the command line.
    desk: Desk | None

    @property
    def bots(self) -> Mapping[str, BotConfig]:
        return self.desk.config.bots if self.desk else {}

    def shelf(self) -> Shelf:
        """The models as their files are now. Each is read again only when its file changes."""
        shelf, bots = Shelf({}, {}, {}), self.bots.values()
        for name, path in named([*self.given, *(bot.model for bot in bots)]).items():
            try:
                shelf.models[name] = model_at(path).get()
            except RhapsodeError as error:
                shelf.troubles[name] = str(error)
            for bot in bots:
                if model_path(bot.model).resolve() == model_path(path).resolve():
                    shelf.bots.setdefault(name, bot)
        return shelf

    def rules(self, bot: str | None) -> tuple[list[Limit], Guards]:
        """What a post has to meet. With no bot to go by, it has to fit every service."""
        if self.desk and self.bots:
            return self.desk.limits(bot), self.desk.guards(bot)
        return usual_limits(), Guards()

    def warm_up(self) -> None:
        """Refuse a bad model on the command line, and load all that the first answer would wait for."""
        for path in self.given:
            model_at(path).get()
        for bot in self.bots:
            self.rules(bot)
        for model in self.shelf().models.values():
            trial = try_out(model, usual_limits(), Guards(), prompt="Amen, amen.\n", length=20)
            repetition_of_text(trial.sample)
            with suppress(RhapsodeError):
                model.sample(rhyme="AA")


def usual_limits() -> list[Limit]:
    return [services.provider(name).limit for name in services.names()]


def current_studio() -> Studio:
    return cast(Studio, current_app.extensions["studio"])


def current_desk() -> Desk:
    return current_studio().desk or abort(
        404, "There is no bot here. Run `rhapsode init`, then start `rhapsode web` again."
    )

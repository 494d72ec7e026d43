"""What the user asked to train, checked before the corpus is read."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rhapsode.errors import UsageError
from rhapsode.model import Model
from rhapsode.record import Base
from rhapsode.text.normalising import Cleaning
from rhapsode.verse.sounds import dictionary
from rhapsode_train import vectors
from rhapsode_train.bases import PretrainedBase
from rhapsode_train.presets import PRESETS, Preset
from rhapsode_train.settings import Overrides, flag

_DEFAULT_MINUTES = 5.0
# These fix the network's shape, so a model that goes on from another takes them from it.
_SHAPE = {"cell", "width", "layers", "heads", "stateful",
          "vocabulary", "rhyme_lines", "metre_lines", "vectors"}  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Request:
    path: Path
    sources: tuple[str, ...] = ()
    asked_preset: str | None = None
    asked_encoding: str | None = None
    overrides: Overrides = field(default_factory=Overrides)
    start: Model | None = None  # The model to go on from, with --resume or --from.
    base: PretrainedBase | None = None
    resume: bool = False
    force: bool = False
    keep_optimiser: bool = False
    minutes: float | None = None
    epochs: float | None = None
    seed: int | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        self._check_length()
        self._check_kind()
        for option, value in self.overrides.given().items():
            self._check_option(option, value)
        if self.overrides.vectors and not self.start:
            vectors.check(self.overrides.vectors)
        if self.preset.takes("rhyme_lines", self.encoding_name):
            dictionary()  # If it is not installed, say so now.

    @property
    def preset_name(self) -> str:
        if self.start:
            return self.start.training.preset
        return "pretrained" if self.base else self.asked_preset or "default"

    @property
    def preset(self) -> Preset:
        return PRESETS[self.preset_name]

    @property
    def encoding_name(self) -> str:
        return self.start.training.encoding if self.start else self.asked_encoding or self.preset.encodings[0]

    @property
    def base_record(self) -> Base | None:
        if self.start:
            return self.start.training.base
        return self.base.record if self.base else None

    @property
    def cleaning(self) -> Cleaning:
        if self.start:
            return self.start.cleaning
        # Only a word model can put capitals back, and subwords have no need to lose them.
        return Cleaning() if self.encoding_name == "subword" else self.preset.cleaning

    @property
    def seconds(self) -> float:
        """The time that the network is sized for."""
        return 60 * (self.minutes or _DEFAULT_MINUTES)

    @property
    def fixed_settings(self) -> set[str]:
        """Those that the model to go on from has decided."""
        if not self.start or self.start.is_pretrained:  # New adapters may have any shape.
            return set()
        network = self.start.network
        has_reach = network.window or any(layer.kind == "attention" for layer in network.layers)
        return _SHAPE | {"context"} if has_reach else _SHAPE

    def _check_length(self) -> None:
        if self.minutes is not None and self.epochs is not None:
            raise UsageError("--minutes and --epochs both say how long to train. Give one of them.")
        for name, value in (("--minutes", self.minutes), ("--epochs", self.epochs)):
            if value is not None and not 0 < value < math.inf:
                raise UsageError(f"{name} is {value:g}. Give a number above 0.")
        if self.seed is not None and self.seed < 0:
            raise UsageError(f"--seed is {self.seed}. Give a whole number from 0 up.")

    def _check_kind(self) -> None:
        if self.preset_name not in PRESETS:
            raise UsageError(f"There is no preset '{self.preset_name}'. Choose from: {', '.join(PRESETS)}.")
        for name, asked, own in (
            ("preset", self.asked_preset, self.preset_name),
            ("encoding", self.asked_encoding, self.encoding_name),
        ):
            if asked not in (None, own):
                raise UsageError(f"The model to go on from has the {name} {own}. Leave out --{name} {asked}.")
        if self.encoding_name not in self.preset.encodings:
            raise UsageError(
                f"The {self.preset_name} preset has no {self.encoding_name} encoding. "
                f"Use {' or '.join(self.preset.encodings)}."
            )

    def _check_option(self, option: str, value: Any) -> None:
        name = f"the {self.preset_name} preset with the {self.encoding_name} encoding"
        if not self.preset.takes(option, self.encoding_name):
            raise UsageError(f"{flag(option)} does not apply to {name}. Leave it out.")
        if value == "coupled" and self.preset.windowed:
            raise UsageError(f"--cell coupled does not apply to {name}. Use rnn, gru or lstm.")
        if not self.start or value == self.start.training.settings.get(option):
            return
        if option in self.fixed_settings:
            raise UsageError(
                f"{flag(option)} cannot change in a model that is trained further. Leave it out."
            )
        if option == "held_out" and self.resume:
            raise UsageError(
                "--held-out cannot change with --resume: the model has learnt the rest. Leave it out."
            )

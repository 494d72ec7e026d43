"""From a request and a corpus to everything that a run needs, refusing early what cannot work."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from rhapsode.console import say
from rhapsode.encodings import ENCODINGS, Encoding
from rhapsode.encodings.words import Words
from rhapsode.errors import UsageError
from rhapsode.model import Model
from rhapsode.network.layers import Layer
from rhapsode.text.normalising import Cleaning
from rhapsode.verse.sounds import dictionary
from rhapsode_train import vectors
from rhapsode_train.presets import PRESETS, Preset
from rhapsode_train.settings import Overrides, Settings, flag
from rhapsode_train.sizing import Scale

# These fix the network's shape, so a model that goes on from another takes them from it.
_SHAPE = {"cell", "width", "layers", "heads", "stateful",
          "vocabulary", "rhyme_lines", "metre_lines", "vectors"}  # fmt: skip
# Gentle and brief: a model sized for a large corpus soon learns a small one by heart.
_TUNING_RATE, _TUNING_DECAY, _TUNING_EPOCHS = 0.5, 0.1, 4


@dataclass(frozen=True)
class Recipe:
    """What kind of model is wanted."""

    preset_name: str
    encoding_name: str
    overrides: Overrides
    base: Model | None = None  # The model to go on from.

    @property
    def preset(self) -> Preset:
        return PRESETS[self.preset_name]

    @property
    def cleaning(self) -> Cleaning:
        if self.base:
            return self.base.cleaning
        # Only a word model can put capitals back, and subwords have no need to lose them.
        return Cleaning() if self.encoding_name == "subword" else self.preset.cleaning


@dataclass(frozen=True)
class Plan:
    settings: Settings
    encoding: Encoding
    layers: list[Layer]
    window: int


def choose(preset: str | None, encoding: str | None, overrides: Overrides, base: Model | None) -> Recipe:
    """Check that the options agree with one another."""
    if base:
        for name, asked, own in (
            ("preset", preset, base.training.preset),
            ("encoding", encoding, base.training.encoding),
        ):
            if asked not in (None, own):
                raise UsageError(f"The model to go on from has the {name} {own}. Leave out --{name} {asked}.")
        preset, encoding = base.training.preset, base.training.encoding
    preset = preset or "default"
    if preset not in PRESETS:
        raise UsageError(f"There is no preset '{preset}'. Choose from: {', '.join(PRESETS)}.")
    encodings = PRESETS[preset].encodings
    if encoding and encoding not in encodings:
        raise UsageError(f"The {preset} preset has no {encoding} encoding. Use {' or '.join(encodings)}.")
    recipe = Recipe(preset, encoding or encodings[0], overrides, base)
    for option, value in overrides.given().items():
        _check_option(recipe, option, value)
    if overrides.vectors and not base:
        vectors.check(overrides.vectors)
    if recipe.preset.takes("rhyme_lines", recipe.encoding_name):
        dictionary()  # If it is not installed, say so before the corpus is read.
    return recipe


def _check_option(recipe: Recipe, option: str, value: Any) -> None:
    name = f"the {recipe.preset_name} preset with the {recipe.encoding_name} encoding"
    if not recipe.preset.takes(option, recipe.encoding_name):
        raise UsageError(f"{flag(option)} does not apply to {name}. Leave it out.")
    if value == "coupled" and recipe.preset.windowed:
        raise UsageError(f"--cell coupled does not apply to {name}. Use rnn, gru or lstm.")
    if recipe.base and option in _fixed_by(recipe.base) and value != recipe.base.training.settings[option]:
        raise UsageError(f"{flag(option)} cannot change in a model that is trained further. Leave it out.")


def _fixed_by(base: Model) -> set[str]:
    has_reach = base.network.window or any(layer.kind == "attention" for layer in base.network.layers)
    return _SHAPE | {"context"} if has_reach else _SHAPE


def settings_for(recipe: Recipe, scale: Scale, *, resuming: bool) -> Settings:
    settings = recipe.preset.settings(scale)
    if recipe.base:
        stored: dict[str, Any] = recipe.base.training.settings
        kept = (
            {each.name for each in fields(Settings)} & stored.keys() if resuming else _fixed_by(recipe.base)
        )
        settings = replace(settings, **{name: stored[name] for name in kept})
        if not resuming:
            rate, decay = _TUNING_RATE * stored["learning_rate"], min(settings.weight_decay, _TUNING_DECAY)
            settings = replace(settings, learning_rate=rate, weight_decay=decay, most_epochs=_TUNING_EPOCHS)
        elif recipe.overrides.held_out not in (None, settings.held_out):
            raise UsageError(
                "--held-out cannot change with --resume: the model has learnt the rest. Leave it out."
            )
    settings = replace(settings, **recipe.overrides.given())
    if recipe.preset.takes("heads", recipe.encoding_name) and settings.width % settings.heads:
        raise UsageError(
            f"A width of {settings.width} cannot be shared by {settings.heads} heads. Change one."
        )
    return settings


def plan_for(recipe: Recipe, settings: Settings, text: str, held_out: str, *, resuming: bool = False) -> Plan:
    window = settings.context if recipe.preset.windowed and not settings.stateful else 0
    if recipe.base:
        encoding = recipe.base.encoding if resuming else _for_more(recipe.base.encoding, text, held_out)
        return Plan(settings, encoding, list(recipe.base.network.layers), window)
    encoding = ENCODINGS[recipe.encoding_name].learn(text, settings.vocabulary)
    if isinstance(encoding, Words):
        encoding = replace(encoding, restores_capitals=recipe.cleaning.lower_case)
    else:
        encoding = encoding.extended(held_out)
    layers = recipe.preset.layers(settings, recipe.encoding_name)
    if settings.vectors:
        layers[0] = _embedding_from(Path(settings.vectors), encoding)
    return Plan(settings, encoding, layers, window)


def _for_more(encoding: Encoding, text: str, held_out: str) -> Encoding:
    """An alphabet takes in the held-out text too. Words do not, or that text would be no fair test."""
    return encoding.extended(text if isinstance(encoding, Words) else text + held_out)


def _embedding_from(path: Path, encoding: Encoding) -> Layer:
    table, found = vectors.table(path, encoding.pieces)
    say(f"{path} has vectors of {table.shape[1]} numbers for {found:,} of the {len(table):,} tokens.")
    return Layer("embedding", {"width": table.shape[1]}, {"table": table})

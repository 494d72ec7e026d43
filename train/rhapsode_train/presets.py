"""Each preset is data: its encodings, its settings and its list of layers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rhapsode.network.layers import Layer
from rhapsode.text.normalising import Cleaning
from rhapsode_train.settings import Settings
from rhapsode_train.sizing import Scale, default_settings, multiple, token_width

_ALWAYS = {"width", "context", "dropout", "batch_size", "learning_rate", "warmup", "held_out", "keep_last"}
_RECURRENT = {"cell", "layers", "stateful"}


@dataclass(frozen=True)
class Preset:
    encodings: tuple[str, ...]  # The first is its own.
    options: set[str]  # Those that apply, besides the ones that always do.
    settings: Callable[[Scale], Settings]
    layers: Callable[[Settings, str], list[Layer]]  # From the settings and the encoding's name.
    windowed: bool = False  # Unless it is made stateful, it predicts one token from each window.
    cleaning: Cleaning = field(default_factory=Cleaning)

    def takes(self, option: str, encoding: str) -> bool:
        if option == "vocabulary":
            return encoding in ("subword", "word")
        return option in _ALWAYS | self.options and (option, encoding) != ("dropout", "pretrained")


def _dropout(share: float = 1.0) -> Layer:
    """Drops this multiple of the `dropout` setting."""
    return Layer("dropout", {"share": share})


def _dense(width: int, activation: str | None = "relu") -> Layer:
    return Layer("dense", {"width": width, "activation": activation})


def _recurrent(cell: str, width: int) -> list[Layer]:
    own = [Layer("dense", {"width": 4 * width, "gates": True})] if cell == "coupled" else []
    return [*own, Layer(cell, {"width": width})]


def _stack(settings: Settings) -> list[Layer]:
    """The recurrent layers, each with dropout after it."""
    one = [*_recurrent(settings.cell, settings.width), _dropout()]
    return one * settings.layers


def _last(settings: Settings) -> list[Layer]:
    """A window predicts from its last position alone."""
    return [] if settings.stateful else [Layer("last")]


def _default(settings: Settings, encoding: str) -> list[Layer]:
    output = [Layer("output")]
    if encoding == "features":
        # Five numbers crowd neighbours together. Through sines of many frequencies they come apart.
        inputs = [Layer("features"), Layer("sine", {"width": 128})]
    elif encoding == "onehot":
        grams = Layer("grams", {"longest": 5, "buckets": 32_749})
        inputs = [Layer("embedding", {"width": 64}), *([grams] if settings.grams else [])]
    else:
        width = token_width(settings.width)
        inputs = [Layer("spelt_embedding", {"width": width}), _dropout(1.5)]
        output = [_dense(width, None), Layer("output", {"tied": True})]
    norm = [] if settings.cell == "coupled" else [Layer("norm")]
    return [*inputs, *_stack(settings), *norm, *output]


def _original(settings: Settings, encoding: str) -> list[Layer]:
    dense = [_dense(settings.width), _dropout()]
    return [Layer("features"), *dense, *dense, *_stack(settings), *_last(settings), Layer("output")]


def _vanilla(settings: Settings, encoding: str) -> list[Layer]:
    return [Layer("one_hot"), *_stack(settings), Layer("output")]


def _bilstm(settings: Settings, encoding: str) -> list[Layer]:
    both = [Layer("bidirectional", {"cell": settings.cell, "width": settings.width})] * settings.layers
    return [Layer("one_hot"), *both, Layer("flatten"), _dropout(), Layer("output")]


def _word_lstm(settings: Settings, encoding: str) -> list[Layer]:
    width, cell = settings.width, settings.cell
    stack = [*_recurrent(cell, width), *_recurrent(cell, width // 2), *_last(settings)]
    return [Layer("embedding", {"width": width}), *stack, _dense(width // 3), _dropout(), Layer("output")]


def _ngram(settings: Settings, encoding: str) -> list[Layer]:
    width = settings.width
    first = Layer("joined_one_hot", {"width": width})
    return [first, _dense(width), _dense(2 * width), _dropout(), Layer("output")]


def _transformer(settings: Settings, encoding: str) -> list[Layer]:
    block = Layer(
        "attention", {"width": settings.width, "heads": settings.heads, "context": settings.context}
    )
    inputs = [Layer("embedding", {"width": settings.width}), _dropout()]
    return [*inputs, *[block] * settings.layers, Layer("norm"), Layer("output")]


def _bard(settings: Settings, encoding: str) -> list[Layer]:
    lines = {"rhyme_lines": settings.rhyme_lines, "metre_lines": settings.metre_lines}
    embedding, *rest = _transformer(settings, encoding)
    favour = Layer("favour", {**lines, "width": 64, "key_width": 16})
    return [embedding, Layer("listen", lines), *rest, favour]


def _bard_settings(scale: Scale) -> Settings:
    """Published: 3 lines of each. One more line of rhyme shows a quatrain's whole scheme."""
    return replace(_transformer_settings(scale), rhyme_lines=4, metre_lines=5)


def _transformer_settings(scale: Scale) -> Settings:
    """Published: width 512 and 8 layers, which needs a GPU or a day."""
    width = multiple(128 * scale.compute**0.3, 32, 64, 512)
    return Settings(
        width=width,
        layers=multiple(2 * scale.compute**0.3, 1, 1, 8),
        context=32,
        batch_size=32,
        learning_rate=0.4 / width,
        warmup=100,
        vocabulary=4096,
        weight_decay=0.1,
        dropout=0.05,
    )


def _ngram_settings(scale: Scale) -> Settings:
    """Published: width 1024."""
    width = multiple(128 * scale.compute**0.4, 32, 64, 1024)
    return Settings(
        width=width,
        context=3,
        batch_size=1024,
        learning_rate=0.003,
        dropout=0.2,
        vocabulary=4096,
        stateful=False,
    )


def _window(
    width: int, context: int, batch_size: int, rate: float, dropout: float, words: int = 0
) -> Settings:
    return Settings(
        width=width,
        context=context,
        batch_size=batch_size,
        learning_rate=rate,
        dropout=dropout,
        vocabulary=words,
        stateful=False,
    )


def _pretrained_settings(scale: Scale) -> Settings:
    return Settings(
        width=16,
        layers=128,  # All of them: adapters on fewer are quicker, but learn less in the same time.
        context=128,
        batch_size=2,
        learning_rate=0.0008,
        warmup=10,
        stateful=False,
        evaluations=1,  # Each takes seconds, to merge and quantise the weights.
        most_held_out=5000,
        # A second epoch learns by heart, but a very small corpus needs the steps.
        most_epochs=min(max(150_000 / scale.characters, 1), 2),
    )


_SMALL_LETTERS = Cleaning(lower_case=True)
_LETTERS_ONLY = Cleaning(lower_case=True, drop_digits=True)

PRESETS = {
    "default": Preset(("features", "onehot", "subword", "word"), _RECURRENT, default_settings, _default),
    "original": Preset(
        ("features",), _RECURRENT, lambda _: _window(512, 32, 64, 0.001, 0.05), _original, windowed=True
    ),
    "vanilla": Preset(
        ("onehot",),
        _RECURRENT,
        lambda _: Settings(
            cell="rnn", width=100, context=25, batch_size=32, learning_rate=0.005, clip_each=5
        ),
        _vanilla,
    ),
    "bilstm-char": Preset(
        ("onehot",),
        {"cell", "layers"},
        lambda _: _window(64, 80, 64, 0.003, 0.2),
        _bilstm,
        windowed=True,
        cleaning=_LETTERS_ONLY,
    ),
    "bilstm-word": Preset(
        ("word",),
        {"cell", "layers"},
        lambda _: _window(16, 5, 128, 0.005, 0.2, words=2048),
        _bilstm,
        windowed=True,
        cleaning=_LETTERS_ONLY,
    ),
    "word-lstm": Preset(
        ("word",),
        {"cell", "stateful", "vectors", "freeze_vectors"},
        lambda _: _window(300, 4, 128, 0.002, 0.0, words=4096),
        _word_lstm,
        windowed=True,
        cleaning=_SMALL_LETTERS,
    ),
    "ngram": Preset(("word",), set(), _ngram_settings, _ngram, windowed=True, cleaning=_SMALL_LETTERS),
    "transformer": Preset(
        ("word", "subword"), {"layers", "heads"}, _transformer_settings, _transformer, cleaning=_SMALL_LETTERS
    ),
    "bard": Preset(
        ("word",),
        {"layers", "heads", "rhyme_lines", "metre_lines"},
        _bard_settings,
        _bard,
        cleaning=_SMALL_LETTERS,
    ),
    # Its layers are the base's.
    "pretrained": Preset(("pretrained",), {"layers"}, _pretrained_settings, lambda *_: []),
}

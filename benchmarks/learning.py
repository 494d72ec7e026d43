"""How well models learn: by encoding and preset, against the original, and from little or much text."""

import random
from collections.abc import Callable
from itertools import starmap
from pathlib import Path

import posts
import rhapsode
import rhapsode_corpora
from measuring import WORK, Texts, five_minutes, run, speed_of, table, trained, written
from rhapsode_train.presets import PRESETS

_SLICE = 20_000  # Characters of the test text, for models that take a whole window for each.


def _bits(model: Path, text: str) -> float:
    return rhapsode.load(model).score(text.strip()).bits_per_char


def _pace(model: Path) -> float:
    """Characters learnt from in a second."""
    loaded = rhapsode.load(model)
    last = loaded.training.history[-1]
    return last.epochs * loaded.corpus.characters / last.seconds


def _brief(texts: Texts) -> Path:
    return trained(f"{texts.name}-brief", texts.train, "--encoding", "features", "--minutes", 0.2)


def quality(corpora: list[Texts]) -> None:
    def row(texts: Texts) -> list[str]:
        models = [_brief(texts), *(five_minutes(texts, each) for each in ("features", "onehot", "subword"))]
        return [texts.name, *(f"{_bits(model, texts.test.read_text('utf-8')):.3f}" for model in models)]

    table(
        ["Bits a character", "features, 12 s", "features, 5 min", "onehot, 5 min", "subword, 5 min"],
        map(row, corpora),
    )


def original(corpora: list[Texts]) -> None:
    texts = corpora[0]
    old = trained(f"{texts.name}-original", texts.train, "--preset", "original", "--minutes", 1)
    new, brief = five_minutes(texts), _brief(texts)
    test = texts.test.read_text("utf-8")[:_SLICE]

    def writing(model: Path) -> float:
        loaded = rhapsode.load(model)
        return speed_of(lambda: loaded.sample(count=31, length=256))

    def compared(figure: Callable[[Path], float]) -> list[str]:
        before, after = figure(old), figure(new)
        return [f"{before:,.0f}", f"{after:,.0f}", f"{after / before:.0f}×"]

    bits = [f"{_bits(model, test):.3f}" for model in (old, brief)]
    rows = [
        ["Bits a character, after 1 min and after 12 s", *bits, ""],
        ["Characters learnt a second", *compared(_pace)],
        ["Characters sampled a second", *compared(writing)],
    ]
    table([texts.name, "--preset original", "default", "Ratio"], rows)


def presets(corpora: list[Texts]) -> None:
    """Half a minute each, on lower-case text without digits, which some would make of it anyway."""
    texts = corpora[-1]
    cleaning = PRESETS["bilstm-char"].cleaning
    train = written(f"{texts.name}.plain.txt", cleaning.apply(texts.train.read_text("utf-8")))
    test = cleaning.apply(texts.test.read_text("utf-8"))[:_SLICE]
    cases = [(name, preset.encodings[0]) for name, preset in PRESETS.items() if name != "pretrained"]
    cases.insert(1, ("default", "subword"))

    def row(name: str, encoding: str) -> list[str]:
        options = ("--preset", name, "--encoding", encoding, "--minutes", 0.5)
        path = trained(f"{texts.name}-{name}-{encoding}", train, *options)
        model, length = rhapsode.load(path), 8 if name == "original" else 128
        speed = speed_of(lambda: model.sample(count=256, length=length))
        return [
            name,
            encoding,
            f"{model.training.parameters:,}",
            f"{_bits(path, test):.2f}",
            f"{round(speed, -2):,.0f}",
        ]

    heading = ["Encoding", "Parameters", "Bits a character", "Characters a second"]
    table([f"Preset, 30 s on {texts.name}", *heading], starmap(row, cases))


def composed(corpora: list[Texts]) -> None:
    figures = posts.measure(five_minutes(corpora[0]), rhapsode_corpora.read([corpora[0].train]))
    table(
        [f"500 posts, {corpora[0].name}", ""],
        ([name, f"{value:.4g}"] for name, value in figures.items() if value is not None),
    )


def small(corpora: list[Texts]) -> None:
    """The last corpus cut short, alone and starting from the first one's model."""
    texts, base = corpora[-1], five_minutes(corpora[0])
    whole = texts.train.read_text("utf-8")
    test = whole[-20_000:]  # It follows the slices, as an owner's next posts follow the last.

    def row(size: int, *options: object) -> list[object]:
        corpus = written(f"{texts.name}-{size}.txt", whole[-20_000 - size : -20_000])
        model = trained(
            f"{texts.name}-{size}{'-from' if options else ''}", corpus, "--encoding", "features", *options
        )
        figures = posts.measure(model, rhapsode_corpora.read([corpus]), 200)
        start = corpora[0].name if options else "nothing"
        return [
            f"{size:,}",
            start,
            f"{_bits(model, test):.3f}",
            f"{figures['no_invented_word']:.1%}",
            figures["copies"],
        ]

    heading = ["Starting from", "Bits a character", "No invented word", "Copies"]
    table([f"Characters of {texts.name}", *heading], [row(150_000), row(50_000), row(50_000, "--from", base)])


def scale(corpora: list[Texts]) -> None:
    """The larger text is ten shufflings of each line's words, so that it has ten times the phrases too."""
    lines, rng = corpora[0].train.read_text("utf-8").split("\n"), random.Random(0)
    mixed = (" ".join(rng.sample(words := line.split(), len(words))) for line in lines * 10)

    def row(corpus: Path) -> list[object]:
        options = ("--encoding", "onehot", "--minutes", 0.1, "--force")
        cost = run("rhapsode", "train", WORK / "scale.h5", corpus, *options)
        sampling = run("rhapsode", "sample", WORK / "scale.h5", "--length", 100, times=3)
        return [
            f"{corpus.stat().st_size / 1e6:.0f} MB",
            f"{cost.seconds - 6:.1f} s",
            f"{cost.megabytes:.0f} MB",
            sampling,
        ]

    table(
        ["Corpus", "Start-up and save", "Peak memory", "One sample"],
        map(row, (corpora[0].train, written("tenfold.txt", "\n".join(mixed)))),
    )

"""What a report says of each model."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rhapsode.model import Model
from rhapsode.modelfile import model_path
from rhapsode.report.charts import Chart, charts
from rhapsode.text import repetition
from rhapsode.text.normalising import normalise

_SOURCES = 3  # Named in a heading.
_LEVEL = 0.01  # Bits a character. A smaller lead is not called one.


@dataclass(frozen=True)
class Comparison:
    """The models of one corpus. Only their figures rank them."""

    corpus: str
    verdict: str  # A sentence.
    models: Mapping[str, Model]
    charts: list[Chart]


@dataclass(frozen=True)
class Repetition:
    ratio: float
    grid: str  # A PNG, as a data: address.


@dataclass(frozen=True)
class Sample:
    temperature: float
    text: str
    repetition: Repetition


def named(paths: Iterable[Path]) -> dict[str, Path]:
    """Each file once, by its bare name; by its path where two files share a name."""
    files: dict[Path, Path] = {}
    for path in paths:
        files.setdefault(model_path(path).resolve(), path)
    bare = {path: normalise(model_path(path).stem) for path in files.values()}
    uses = Counter(bare.values())
    return {name if uses[name] == 1 else normalise(str(path)): path for path, name in bare.items()}


def compare(models: Mapping[str, Model]) -> list[Comparison]:
    groups: dict[str, dict[str, Model]] = {}
    for name, model in models.items():
        groups.setdefault(model.corpus.digest, {})[name] = model
    return [
        Comparison(
            _corpus_name(group),
            _verdict(group),
            group,
            charts({name: model.training for name, model in group.items()}),
        )
        for group in groups.values()
    ]


def _corpus_name(models: Mapping[str, Model]) -> str:
    sources = next((model.training.sources for model in models.values() if model.training.sources), None)
    if not sources:
        return f"The corpus of {next(iter(models))}"
    more = f" and {len(sources) - _SOURCES:,} more" if sources[_SOURCES:] else ""
    return normalise(", ".join(sources[:_SOURCES])) + more


def _verdict(models: Mapping[str, Model]) -> str:
    bits = {name: model.training.checkpoint.held_out_bits for name, model in models.items()}
    best, *others = sorted(bits, key=bits.__getitem__)
    if not others:
        return f"Only {best} learnt this corpus, so there is nothing to compare it with."
    figures = f"{bits[best]:.3f} bits a character against {bits[others[0]]:.3f}"
    if len({models[name].training.held_out_amount for name in (best, others[0])}) > 1:
        return f"{best} scores best, though on other held-out text than {others[0]}: {figures}."
    if bits[others[0]] - bits[best] < _LEVEL:
        return f"{best} and {others[0]} predict it about equally well: {figures}."
    return f"{best} predicts it better than {' and '.join(others)}: {figures} for {others[0]}."


def repetition_of_text(text: str) -> Repetition:
    return Repetition(repetition.ratio(text), _grid(repetition.pattern(text)))


def repetition_of_corpus(model: Model) -> Repetition:
    return Repetition(model.corpus.repetition, _grid(model.corpus.pattern))


def samples(model: Model, temperatures: Sequence[float], prompt: str, seed: int) -> list[Sample]:
    """Of the usual length, which is that of the corpus's passages: the ratio grows with the length."""
    texts = [(each, model.sample(prompt, temperature=each, seed=seed)[0]) for each in temperatures]
    return [Sample(each, text, repetition_of_text(text)) for each, text in texts]


def _grid(pattern: Sequence[int]) -> str:
    return "data:image/png;base64," + b64encode(repetition.grid_png(pattern)).decode()

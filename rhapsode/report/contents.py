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


@dataclass(frozen=True)
class Comparison:
    models: Mapping[str, Model]
    charts: list[Chart]
    one_corpus: bool  # Only then do the figures rank the models.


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


def compare(models: Mapping[str, Model]) -> Comparison:
    runs = {name: model.training for name, model in models.items()}
    return Comparison(models, charts(runs), len({model.corpus.digest for model in models.values()}) == 1)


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

"""Training curves as coordinates, which a template draws as SVG in the colours of its page."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rhapsode.record import Training

# The plot's edges in the 480 × 300 picture.
LEFT, RIGHT, TOP, BOTTOM = 46, 466, 10, 256
_TIME_UNITS = [(3 * 3600, 3600, "hours"), (180, 60, "minutes"), (0, 1, "seconds")]  # From, size, name.


@dataclass(frozen=True)
class Axis:
    ticks: list[float]  # The first and the last are its ends.
    start: int
    end: int
    logarithmic: bool = False

    def place(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round(self.start + (scale(value) - low) / (high - low) * (self.end - self.start), 1)


@dataclass(frozen=True)
class Curve:
    name: str
    colour: int  # The model's place in the list.
    points: list[tuple[float, float]]
    kept: tuple[float, float] | None  # The checkpoint that the file holds.
    dashed: bool


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    time_unit: str
    x: Axis
    y: Axis
    curves: list[Curve]


def charts(runs: Mapping[str, Training]) -> list[Chart]:
    """Loss and perplexity against the time spent training, all the runs together."""
    longest = max(run.history[-1].seconds for run in runs.values())
    size, unit = next((size, name) for least, size, name in _TIME_UNITS if longest >= least)
    time = Axis(_even_ticks(0, longest / size), LEFT, RIGHT)

    def curves(figure: str, dashed: bool = False) -> list[Curve]:
        found = []
        for colour, (name, run) in enumerate(runs.items()):
            points = [(each.seconds / size, getattr(each, figure)) for each in run.history]
            finite = [point for point in points if math.isfinite(point[1])]
            kept = points[run.kept] if points[run.kept] in finite and not dashed else None
            found.append(Curve(name, colour, finite, kept, dashed))
        return found

    def chart(title: str, caption: str, drawn: list[Curve]) -> Chart:
        values = [value for curve in drawn for _, value in curve.points]
        return Chart(title, caption, unit, time, _value_axis(values or [1.0]), drawn)

    return [
        chart(
            "Loss",
            "Bits a character: held-out text solid, training text dashed.",
            curves("training_bits", dashed=True) + curves("held_out_bits"),
        ),
        chart(
            "Perplexity",
            "Of a held-out token. Compare only within one encoding.",
            curves("perplexity"),
        ),
    ]


def _value_axis(values: Sequence[float]) -> Axis:
    """Logarithmic where the largest value would flatten the rest, as words do beside characters."""
    low, high = min(values), max(values)
    if not 0 < 10 * low < high:
        return Axis(_even_ticks(low, high), BOTTOM, TOP)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    marks = [each * 10.0**power for power in powers for each in ((1, 2, 5) if len(powers) < 5 else (1,))]
    first = max((mark for mark in marks if mark <= low), default=low)
    last = min((mark for mark in marks if mark >= high), default=high)
    return Axis([first, *(mark for mark in marks if first < mark < last), last], BOTTOM, TOP, True)


def _even_ticks(low: float, high: float) -> list[float]:
    """About six round numbers that take in both ends."""
    rough = max(high - low, 0.01) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(each * power for each in (1, 2, 5, 10, 20) if each * power >= rough)
    first = math.floor(low / step)
    return [round(each * step, 6) for each in range(first, max(math.ceil(high / step), first + 1) + 1)]

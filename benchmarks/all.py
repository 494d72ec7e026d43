"""Runs the benchmarks, one at a time, and prints their tables. `make bench` calls this."""

from collections.abc import Callable
from pathlib import Path

import cyclopts

import interfaces
import learning
import reading
import sampling
from measuring import Texts, texts_in

PARTS: dict[str, Callable[[list[Texts]], None]] = {
    "quality": learning.quality,
    "original": learning.original,
    "sampling": sampling.beside_markovify,
    "posts": learning.composed,
    "small": learning.small,
    "scale": learning.scale,
    "presets": learning.presets,
    "interfaces": interfaces.timings,
    "reading": lambda _: reading.main(),
}


def main(*parts: str, data: Path | None = None) -> None:
    """Measure Rhapsode. Leave the machine otherwise idle: training is held to the clock.

    Parameters
    ----------
    parts
        quality, original, sampling, posts, small, scale, presets, interfaces or reading. Left out: all.
    data
        A folder of NAME.train.txt and NAME.test.txt. Left out: the built-in Bible.
    """
    if unknown := set(parts) - set(PARTS):
        raise SystemExit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
    corpora = texts_in(data)
    for part in parts or PARTS:
        PARTS[part](corpora)


if __name__ == "__main__":
    cyclopts.run(main)

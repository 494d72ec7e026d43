"""Runs the benchmarks, one at a time, and prints their tables. `make bench` calls this."""

from collections.abc import Callable
from pathlib import Path

import cyclopts

import interfaces
import learning
import pretrained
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
# These take archives of posts, the smallest first.
OF_ARCHIVES: dict[str, Callable[[list[Texts]], None]] = {
    "tuning": pretrained.learning,
    "tuned-speed": pretrained.speed,
    "tuned-interfaces": pretrained.each_interface,
    "precision": pretrained.precision,
    "tuned-posts": pretrained.posts,
}


def main(*parts: str, data: Path | None = None, archives: Path | None = None) -> None:
    """Measure Rhapsode. Leave the machine otherwise idle: training is held to the clock.

    Parameters
    ----------
    parts
        quality, original, sampling, posts, small, scale, presets, interfaces or reading. Left out: all.
    data
        A folder of NAME.train.txt and NAME.test.txt. Left out: the built-in Bible.
    archives
        A folder of NAME.train.jsonl and NAME.test.jsonl, for tuning, precision and the tuned- parts:
        tuned-speed, tuned-interfaces and tuned-posts.
    """
    known = PARTS | (OF_ARCHIVES if archives else {})
    if unknown := set(parts) - set(known):
        raise SystemExit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(known)}.")
    for part in parts or known:
        known[part](texts_in(data) if part in PARTS else _by_size(texts_in(archives, "jsonl")))


def _by_size(corpora: list[Texts]) -> list[Texts]:
    return sorted(corpora, key=lambda texts: texts.train.stat().st_size)


if __name__ == "__main__":
    cyclopts.run(main)

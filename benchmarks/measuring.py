"""What the benchmarks share: timing a whole process, the texts, the models, and printing a table."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import rhapsode_corpora

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "models/bench"  # Models are kept, so that one part can use another's. Delete it to start anew.
BIN = Path(sys.executable).parent
_LONG = 3.0  # Seconds. What takes longer is timed once.
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # Bytes.
# A child's peak memory starts at its parent's, so a bare Python starts the command and reports on it.
_METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
os.write(int(sys.argv[1]), f"{time.perf_counter() - start} {usage.ru_maxrss}".encode())
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Texts:
    name: str
    train: Path
    test: Path


def run(program: str, *arguments: object, stdin: str = "", times: int = 1) -> Cost:
    """The median cost of a program of this environment, from a cold process."""
    costs = []
    for _ in range(times):
        reading, writing = os.pipe()
        command = [sys.executable, "-S", "-c", _METER, *map(str, (writing, BIN / program, *arguments))]
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, pass_fds=[writing])
        os.close(writing)
        if done.returncode:
            raise SystemExit(f"{program} {arguments} failed:\n{done.stderr.decode()}")
        with os.fdopen(reading) as meter:
            seconds, peak = map(float, meter.read().split())
        costs.append(Cost(seconds, peak * _PEAK_UNIT / 1e6, done.stdout.decode()))
        if seconds > _LONG:
            break
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


def seconds_of(action: Callable[[], object], times: int = 3) -> float:
    """The median, in this process."""
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        action()
        taken.append(time.perf_counter() - start)
        if taken[-1] > _LONG:
            break
    return statistics.median(taken)


def speed_of(write: Callable[[], list[str]]) -> float:
    """Characters a second, of what was really written."""
    start = time.perf_counter()
    characters = sum(map(len, write()))
    return characters / (time.perf_counter() - start)


def written(name: str, text: str) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / name).write_text(text, "utf-8")
    return WORK / name


def texts_in(folder: Path | None, ending: str = "txt") -> list[Texts]:
    """Each NAME.train.txt of a folder with its NAME.test.txt, or else the Bible split by chapters."""
    if folder:
        names = sorted(
            path.name.removesuffix(f".train.{ending}") for path in folder.glob(f"*.train.{ending}")
        )
        if not names:
            raise SystemExit(
                f"{folder} has no NAME.train.{ending}. Each corpus needs one, and a NAME.test.{ending}."
            )
        return [
            Texts(name, folder / f"{name}.train.{ending}", folder / f"{name}.test.{ending}") for name in names
        ]
    heading, *chapters = re.split(r"(?m)^(?=\(\d+\)$)", rhapsode_corpora.read(["kjv"]).texts[0])
    train = heading + "".join(chapter for n, chapter in enumerate(chapters) if n % 20 != 10)
    test = "".join(chapters[10::20])
    return [Texts("builtin", written("builtin.train.txt", train), written("builtin.test.txt", test))]


def trained(name: str, corpus: Path, *options: object) -> Path:
    model = WORK / f"{name}.h5"
    if not model.exists():
        print(f"Training {name}…", file=sys.stderr)
        run("rhapsode", "train", WORK / "unfinished.h5", corpus, "--force", "--seed", 0, *options)
        (WORK / "unfinished.h5").rename(model)
    return model


def five_minutes(texts: Texts, encoding: str = "features") -> Path:
    return trained(f"{texts.name}-{encoding}", texts.train, "--encoding", encoding, "--minutes", 5)


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time as each is measured."""
    print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)

"""Each feature through each interface, on a small input and on ten times that."""

import io
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from itertools import count
from pathlib import Path

import requests

import rhapsode
import rhapsode_corpora
from measuring import BIN, WORK, Texts, five_minutes, run, seconds_of, table, written
from rhapsode.__main__ import _COMMANDS
from rhapsode_bot.bots.queue import open_queue
from rhapsode_bot.compose import compose
from rhapsode_bot.compose.candidates import prune_samples
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import X

_BOT = WORK / "bot"


def _command(*arguments: object, stdin: str = "") -> float:
    return run("rhapsode", *arguments, stdin=stdin, times=3).seconds


@contextmanager
def _browser() -> Iterator[tuple[requests.Session, str]]:
    command = [str(BIN / "rhapsode"), "web", "--port", "0", "--config", str(_BOT)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            address, session = server.stdout.readline().strip(), requests.Session()
            session.trust_env = False
            session.hooks["response"].append(lambda reply, **_: reply.raise_for_status())
            session.headers["Authorization"] = "Bearer " + address.partition("token=")[2]
            yield session, address.partition("/?")[0]
        finally:
            server.terminate()


def _measure(texts: Texts, times: int) -> Iterator[tuple[str, str, float]]:
    path = five_minutes(texts)
    model, text = rhapsode.load(path), texts.test.read_text("utf-8")[: 10_000 * times]
    file, samples = written("interfaces.txt", text), model.sample(count=31 * times, seed=1)
    piped = "".join(f"{sample}\0" for sample in samples)
    corpus = written("corpus.txt", texts.train.read_text("utf-8")[: 400_000 * times])
    yield "`--help`", "command", _command("--help")
    yield "A command's `--help`, the slowest", "command", max(_command(each, "--help") for each in _COMMANDS)
    yield "Read 400 KB", "command", _command("corpus", "text", corpus)
    yield "Read 400 KB", "Python", seconds_of(lambda: rhapsode_corpora.read([corpus]))
    yield "`corpus stats` of it", "command", _command("corpus", "stats", corpus)
    yield "Sample 200 characters", "command", _command("sample", path, "--length", 200 * times)
    yield "Sample 200 characters", "Python", seconds_of(lambda: model.sample(length=200 * times))
    yield "Score 10,000 characters", "command", _command("eval", path, file)
    yield "Score 10,000 characters", "Python", seconds_of(lambda: model.score(text))
    yield "Prune 31 samples", "command", _command("prune", stdin=piped)
    with redirect_stderr(io.StringIO()):  # It names each sample that it skips.
        pruning = seconds_of(lambda: prune_samples(samples, [X], Guards()))
    yield "Prune 31 samples", "Python", pruning
    yield "Compose 10 posts", "command", _command("compose", path, "--count", 10 * times)
    yield "Compose 10 posts", "Python", seconds_of(lambda: compose(model, [X], Guards(), count=10 * times))
    yield "Report on 1 model", "command", _command("report", *[path] * times, "-o", WORK / "report.html")
    yield from _measure_bot(path, piped, times)


def _measure_bot(path: Path, piped: str, times: int) -> Iterator[tuple[str, str, float]]:
    shutil.rmtree(_BOT, ignore_errors=True)
    run("rhapsode", "init", path, "--config", _BOT / "rhapsode.toml")
    with open_queue(_BOT) as queue:
        for number in range(20 * times):
            queue.add(f"This is queued post {number}.", None)
    yield (
        "`post --dry-run` 31 samples",
        "command",
        _command("post", "--dry-run", "--config", _BOT, stdin=piped),
    )
    yield "List 20 queued posts", "command", _command("queue", "list", "--config", _BOT)
    with _browser() as (session, site):
        form, numbers = {"model": path.stem, "length": 200 * times}, count()
        yield "List 20 queued posts", "web", seconds_of(lambda: session.get(f"{site}/queue"))
        yield "Sample 200 characters", "web", seconds_of(lambda: session.post(f"{site}/", form))
        yield "Status with 20 queued", "web", seconds_of(lambda: session.get(f"{site}/status"))
        yield (
            "Queue one more",
            "web",
            seconds_of(lambda: session.post(f"{site}/queue", {"text": f"One more, {next(numbers)}."})),
        )


def timings(corpora: list[Texts]) -> None:
    small, large = (
        {(what, how): seconds for what, how, seconds in _measure(corpora[0], times)} for times in (1, 10)
    )
    order = list(dict.fromkeys(what for what, _ in small))
    rows = (
        [*key, f"{small[key]:.3f}", f"{large[key]:.3f}"]
        for key in sorted(small, key=lambda key: order.index(key[0]))
    )
    table(["Feature", "Through", "Seconds", "With ten times the input"], rows)

"""Each feature through each interface, on a small input and on ten times that."""

import io
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial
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

Timings = Iterator[tuple[str, str, float]]  # A feature, an interface and seconds.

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


def _measure(texts: Texts, times: int) -> Timings:
    path = five_minutes(texts)
    samples = rhapsode.load(path).sample(count=31 * times, seed=1)
    piped = "".join(f"{sample}\0" for sample in samples)
    corpus = written("corpus.txt", texts.train.read_text("utf-8")[: 400_000 * times])
    lines = enumerate(corpus.read_text("utf-8").splitlines())
    chat = written("chat.txt", "".join(f"12/03/2024, 09:00 - {'AB'[n % 2]}x: {line}\n" for n, line in lines))
    yield "`--help`", "command", _command("--help")
    yield "A command's `--help`, the slowest", "command", max(_command(each, "--help") for each in _COMMANDS)
    yield "Read 400 KB", "command", _command("corpus", "text", corpus)
    yield "Read 400 KB", "Python", seconds_of(lambda: rhapsode_corpora.read([corpus]))
    yield "`corpus stats` of it", "command", _command("corpus", "stats", corpus)
    yield "Read a chat of 400 KB", "command", _command("corpus", "text", chat, "--speaker", "Ax")
    yield from measure_model(path, texts.test.read_text("utf-8"), times)
    yield "Prune 31 samples", "command", _command("prune", stdin=piped)
    with redirect_stderr(io.StringIO()):  # It names each sample that it skips.
        pruning = seconds_of(lambda: prune_samples(samples, [X], Guards()))
    yield "Prune 31 samples", "Python", pruning
    yield "Report on 1 model", "command", _command("report", *[path] * times, "-o", WORK / "report.html")
    yield from _measure_bot(piped, times)


def measure_model(path: Path, text: str, times: int) -> Timings:
    """What depends on the kind of model. It leaves a new bot in `_BOT`."""
    model, text = rhapsode.load(path), text[: 1000 * times]
    file, length = written("interfaces.txt", text), 200 * times
    shutil.rmtree(_BOT, ignore_errors=True)
    run("rhapsode", "init", path, "--config", _BOT / "rhapsode.toml")
    model.sample(length=1)  # A base's weights are read at its first use.
    yield "Sample 200 characters", "command", _command("sample", path, "--length", length)
    yield "Sample 200 characters", "Python", seconds_of(lambda: model.sample(length=length))
    with _browser() as (session, site):
        form = {"model": path.stem, "length": length}
        session.post(f"{site}/warm", form)
        yield "Sample 200 characters", "web", seconds_of(lambda: session.post(f"{site}/", form))
    yield "Score 1,000 characters", "command", _command("eval", path, file)
    yield "Score 1,000 characters", "Python", seconds_of(lambda: model.score(text))
    yield "Compose 1 post", "command", _command("compose", path, "--count", times)
    yield "Compose 1 post", "Python", seconds_of(lambda: compose(model, [X], Guards(), count=times))


def _measure_bot(piped: str, times: int) -> Timings:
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
        numbers = count()
        yield "List 20 queued posts", "web", seconds_of(lambda: session.get(f"{site}/queue"))
        yield "Status with 20 queued", "web", seconds_of(lambda: session.get(f"{site}/status"))
        yield (
            "Queue one more",
            "web",
            seconds_of(lambda: session.post(f"{site}/queue", {"text": f"One more, {next(numbers)}."})),
        )


def timings(corpora: list[Texts]) -> None:
    show(partial(_measure, corpora[0]))


def show(measure: Callable[[int], Timings]) -> None:
    small, large = ({(what, how): seconds for what, how, seconds in measure(times)} for times in (1, 10))
    order = list(dict.fromkeys(what for what, _ in small))
    rows = (
        [*key, f"{small[key]:.3f}", f"{large[key]:.3f}"]
        for key in sorted(small, key=lambda key: order.index(key[0]))
    )
    table(["Feature", "Through", "Seconds", "With ten times the input"], rows)

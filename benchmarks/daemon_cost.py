"""What the daemon costs: memory, CPU between slots, and CPU for a post as the ledger grows. Linux only.

Real daemons post to loopback Mastodon and X. Prints its figures as JSON.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from bots import HOUR, Stage, add_history, process, sentences, wait_for, write_config  # noqa: E402
from servers import MastodonServer, XServer, write_credentials  # noqa: E402


def megabytes(pid: int, field: str) -> float:
    kibibytes = Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]
    return round(int(kibibytes) * 1024 / 1e6, 1)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def daemon(model: Path, bots: int, every: str) -> Iterator[tuple[int, Callable[[int], None]]]:
    """Gives the process's id, and a wait for so many generated posts on both services."""
    with ExitStack() as stack:
        folder, settings, servers = Path(stack.enter_context(TemporaryDirectory())), {}, []
        for name in (f"bot{number}" for number in range(bots)):
            servers += [stack.enter_context(MastodonServer()), stack.enter_context(XServer())]
            (folder / name).mkdir()
            settings[name] = {"credentials": str(write_credentials(folder / name, *servers[-2:]))}
        write_config(folder, settings, model=str(model), every=every, post_to=["mastodon", "x"])
        child = stack.enter_context(process(folder, "run"))

        def until(posts: int) -> None:
            wait_for(lambda: sum(len(server.posts) for server in servers) >= 2 * posts, seconds=HOUR)

        yield child.pid, until


def idle(model: Path, seconds: int) -> dict[str, object]:
    with daemon(model, bots=1, every="6h") as (pid, until):
        until(1)
        time.sleep(2)
        before = cpu_seconds(pid)
        time.sleep(seconds)
        share = (cpu_seconds(pid) - before) / seconds
        return {"peak MB, one bot": megabytes(pid, "VmHWM"), "idle, % of a core": round(100 * share, 2)}


def long_run(model: Path, posts: int, bots: int) -> dict[str, object]:
    with daemon(model, bots, every="1s") as (pid, until):
        resident = {}
        for tenths in (1, 2, 4, 6, 8, 10):
            until(posts * tenths // 10)
            resident[posts * tenths // 10] = megabytes(pid, "VmRSS")
        return {
            f"MB after so many posts, {bots} bots": resident,
            f"peak MB, {bots} bots": megabytes(pid, "VmHWM"),
            "CPU ms a generated post": round(1000 * cpu_seconds(pid) / posts),
        }


def post_cost(model: Path, rows: int) -> float:
    """The median CPU time of this thread to queue a post, open its slot and deliver it to Mastodon."""
    with TemporaryDirectory() as folder, Stage(Path(folder)) as stage, MastodonServer() as mastodon:
        add_history(stage.ledger, rows)
        stage.set_up(mastodon, model=str(model))
        costs = []
        for text in islice(sentences(), 200):
            before = time.thread_time()
            stage.queue.add(text)
            stage.run()
            costs.append(time.thread_time() - before)
            stage.clock.sleep(HOUR)
        assert len(mastodon.posts) == 200
    return round(1000 * statistics.median(costs), 2)


def main(
    posts: int = 2000, bots: int = 5, idle_for: int = 60, model: Path = ROOT / "tests/fixtures/format-1.h5"
) -> None:
    """Measure the daemon.

    Parameters
    ----------
    posts
        How many posts to watch the memory over.
    bots
        How many bots write them, each one a second.
    idle_for
        Seconds for which to watch an idle daemon.
    model
        The bots' model.
    """
    model = model.resolve()
    figures = {"CPU ms a queued post, by rows": {rows: post_cost(model, rows) for rows in (100, 100_000)}}
    print(json.dumps(figures | idle(model, idle_for) | long_run(model, posts, bots), indent=2))


if __name__ == "__main__":
    cyclopts.run(main)

"""Real daemons against failing servers, killed at random: is anything posted twice, or lost?

Each bot has its own loopback accounts, which ignore idempotency keys and accept duplicates. A third of
all requests fail, look-ups included. Prints its figures as JSON, and exits non-zero if a promise is broken.
"""

import json
import random
import resource
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from typing import Any

import cyclopts

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from bots import process, sentences, write_config  # noqa: E402
from rhapsode_bot.bots.queue import open_queue  # noqa: E402
from servers import BlueskyServer, MastodonServer, XServer, write_credentials  # noqa: E402

MIXES: list[list[type[Any]]] = [[MastodonServer], [XServer], [MastodonServer, XServer]]
WRITER = "bot0"  # It has no queue, and posts what the model writes.


class Soak(ExitStack):
    def __init__(self, mixes: Iterable[list[type[Any]]], model: Path, timeout: float, seed: int) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.chance, self.timeout, self.model = random.Random(seed), timeout, model
        self.accounts = {
            f"bot{n}": [self.enter_context(kind()) for kind in mix] for n, mix in enumerate(mixes)
        }
        self.servers = [server for own in self.accounts.values() for server in own]
        for bot, own in self.accounts.items():
            (self.folder / bot).mkdir()
            write_credentials(self.folder / bot, *own)
        self.configure(writing=True)
        self.queue = self.enter_context(open_queue(self.folder))
        self.kills = self.kills_in_flight = self.tried = 0
        self.read = Counter[Any]()  # How many of each server's requests `attempts` has seen.

    def configure(self, writing: bool) -> None:
        bots: dict[str, dict[str, object]] = {
            bot: {"post_to": [server.name for server in own], "credentials": f"{bot}/credentials.py"}
            for bot, own in self.accounts.items()
        }
        bots[WRITER] |= {"every": "3s", "review": not writing}
        settings = {"model": str(self.model), "every": "1s", "timeout": f"{self.timeout}s", "review": True}
        write_config(self.folder, bots, **settings)

    def fill_queues(self, posts: int) -> None:
        queued = cycle(bot for bot in self.accounts if bot != WRITER)
        for number, text in enumerate(islice(cycle(sentences()), posts)):
            self.queue.add(f"Notice {number}: {text}", next(queued))

    def turn_flaky(self) -> None:
        for server in self.servers:
            server.accept_duplicates, server.late_by = True, 3 * self.timeout
            server.fail_at_random(1 / 3, seed=self.chance.getrandbits(32))

    def count(self, where: str) -> int:
        query = f"SELECT count(*) FROM deliveries d, posts p WHERE p.id = post AND {where}"
        return int(self.queue.ledger.value(query))

    def left(self) -> int:
        return self.count("state IN ('pending', 'unknown') AND chosen")

    def live_and_die(self, share: float) -> None:
        """Let a daemon make about this many attempts, and kill it in the thick of them."""
        goal = self.attempts() + self.chance.randint(1, max(1, round(2 * share)))
        born = time.time()
        with process(self.folder, "run") as daemon:
            while self.attempts() < goal and daemon.poll() is None and time.time() < born + 20:
                time.sleep(0.01)
            time.sleep(self.chance.uniform(0, 0.02))
            self.check_alive(daemon)
        self.kills += 1
        self.kills_in_flight += (
            self.count(f"state = 'unknown' AND detail = 'no answer yet' AND attempted > {born}") > 0
        )

    def attempts(self) -> int:
        for server in self.servers:  # Only the new requests are read, as this is asked all the time.
            fresh = server.requests[self.read[server] :]
            self.read[server] += len(fresh)
            self.tried += sum(request.path == server.post_path for request in fresh)
        return self.tried

    def finish(self) -> None:
        self.configure(writing=False)
        with process(self.folder, "run") as daemon:
            while self.left() or self.count("state = 'unknown'"):
                time.sleep(0.2)
                self.check_alive(daemon)
            daemon.terminate()
            daemon.wait()
        time.sleep(4 * self.timeout)  # Any post that a server was still going to store.

    def check_alive(self, daemon: Popen[bytes]) -> None:
        if daemon.poll() is not None:
            sys.exit(f"The daemon ended by itself:\n{self.log()[-2000:]}")

    def log(self) -> str:
        return (self.folder / "log.txt").read_text(encoding="utf-8", errors="replace")

    def figures(self) -> dict[str, object]:
        entries, sent = self.queue.everything(), Counter[tuple[str | None, str, str]]()
        for entry in entries:
            sent.update(
                (entry.bot, each.service, entry.text) for each in entry.deliveries if each.state == "sent"
            )
        stored = Counter(
            (bot, server.name, text)
            for bot, own in self.accounts.items()
            for server in own
            for text in server.texts
        )
        whole = [e for e in entries if e.deliveries and all(each.state == "sent" for each in e.deliveries)]
        faults = Counter(fault.name.lower() for server in self.servers for fault in server.faults_served)
        return {
            "queued posts": sum(entry.chosen for entry in entries),
            "queued posts delivered": sum(entry.chosen for entry in whole),
            "generated posts delivered": sum(not entry.chosen for entry in whole),
            "copies on the servers": stored.total(),
            "duplicates": stored.total() - len(stored),
            "disagreements": len(set(stored) ^ set(sent)),
            "left unknown": self.count("state = 'unknown'"),
            "held": self.count("state = 'held'"),
            "unexpected errors": self.log().count(" error ") + self.log().count("Traceback"),
            "kills": self.kills,
            "kills with a request in flight": self.kills_in_flight,
            "requests": sum(len(server.requests) for server in self.servers),
            "failed requests": faults.total(),
            "faults": dict(faults),
        }


def main(
    posts: int = 2000,
    kills: int = 200,
    bots: int = 24,
    timeout: float = 0.4,
    seed: int = 1,
    bluesky: bool = False,
    model: Path = ROOT / "tests/fixtures/format-1.h5",
) -> None:
    """Run the soak.

    Parameters
    ----------
    posts
        How many posts to queue.
    kills
        How many daemons to end with SIGKILL.
    bots
        How many bots share the queued posts.
    timeout
        The bots' time-out, in seconds.
    seed
        For the faults and the kills.
    bluesky
        Put one bot on Bluesky, whose client makes each start slower.
    model
        The model of the one bot that writes its own posts.
    """
    began = time.monotonic()
    mixes: list[list[type[Any]]] = list(islice(cycle(MIXES), bots + 1))
    if bluesky:  # Every loopback Bluesky has the same account id, so two would be taken for one account.
        mixes[-1] = [BlueskyServer]
    with Soak(mixes, model.resolve(), timeout, seed) as soak:
        soak.fill_queues(posts)
        soak.turn_flaky()
        for remaining in range(kills, 0, -1):
            soak.live_and_die(soak.left() / (remaining + 1))
        soak.finish()
        figures = soak.figures()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures |= {
        "seconds": round(time.monotonic() - began),
        "daemon CPU seconds": round(used.ru_utime + used.ru_stime),
    }
    print(json.dumps(figures, indent=2))
    broken = ("duplicates", "disagreements", "left unknown", "held", "unexpected errors")
    sys.exit(figures["queued posts delivered"] != posts or any(figures[name] for name in broken))


if __name__ == "__main__":
    cyclopts.run(main)

"""`rhapsode run`"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from rhapsode_bot.config import load_config
from rhapsode_bot.files.names import CONFIG


def run(*, once: bool = False, config: Path = CONFIG, verbose: bool = False) -> int:
    """Post on a schedule, until stopped.

    Parameters
    ----------
    once
        Post what is due and exit, for cron and CI. Exits non-zero if something did not get through.
    config
        The bots' settings, or their folder.
    verbose
        Log each attempt as well as its outcome.
    """
    with _until_signalled() as sleep:
        # Imported only now, so that a signal during these slow imports is a clean stop too.
        from rhapsode_bot.bots import daemon
        from rhapsode_bot.ledger import Ledger
        from rhapsode_bot.logs import logging_to_stderr

        settings = load_config(config)
        daemon.check_models(settings)
        with logging_to_stderr(verbose), Ledger(settings.folder) as ledger:
            if once:
                return 0 if daemon.run_once(settings, ledger, sleep) else 1
            daemon.run(settings, ledger, sleep)
    return 0


@contextmanager
def _until_signalled() -> Iterator[Callable[[float], bool]]:
    """Gives a sleep that returns False, at once, when Ctrl-C, SIGTERM or SIGHUP has come."""
    signals: SimpleQueue[int] = SimpleQueue()  # Unlike an Event, it is safe inside a signal handler.

    def sleep(seconds: float) -> bool:
        with suppress(Empty):
            signals.put(signals.get(timeout=max(seconds, 0.0)))
        return signals.empty()

    numbers = [signal.SIGTERM, signal.SIGINT]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda number, _: signals.put(number)) for number in numbers}
    try:
        yield sleep
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

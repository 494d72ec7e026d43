"""Threads that sleep until there is work. One for each service, so that one that hangs delays no other."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from rhapsode_bot.logs import explain

Step = Callable[[], float]  # Does what is due, and returns the seconds until there is more.

_LONGEST_SLEEP = 60.0  # Seconds. A change that wakes no thread is noticed within this time.
_AFTER_TROUBLE = 5.0
_GRACE = 3.0  # For a request in flight. Leaving one behind is safe: its delivery is `unknown`.

log = logging.getLogger(__name__)


class Workers:
    def __init__(self) -> None:
        # An alarm only sets an event, so it runs on the scheduler's own thread, however late it is.
        self._alarms = BackgroundScheduler(
            timezone=UTC, executors={"default": DebugExecutor()}, job_defaults={"misfire_grace_time": None}
        )
        self._wakers: list[threading.Event] = []
        self._threads: list[threading.Thread] = []
        self._stopping = False
        self._alarms.start()

    def start(self, steps: Sequence[Step]) -> threading.Event:
        """Run these steps on a new thread. Setting the event wakes it early."""
        waker = threading.Event()
        thread = threading.Thread(target=self._work, args=(steps, waker), daemon=True)
        self._wakers.append(waker)
        self._threads.append(thread)
        thread.start()
        return waker

    def wake(self) -> None:
        for waker in self._wakers:
            waker.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        deadline = time.monotonic() + _GRACE
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        self._alarms.remove_all_jobs()  # An alarm that rings during the shutdown would raise JobLookupError.
        self._alarms.shutdown(wait=False)

    def _work(self, steps: Sequence[Step], waker: threading.Event) -> None:
        troubles: dict[Step, str] = {}
        while True:
            waker.clear()
            if self._stopping:
                return
            # A later step may take long, so each wait counts from the end of its own step.
            wait = min(self._attempt(step, troubles) + time.monotonic() for step in steps) - time.monotonic()
            if wait > 0 and not self._stopping:
                alarm = datetime.now(UTC) + timedelta(seconds=min(wait, _LONGEST_SLEEP))
                self._alarms.add_job(
                    waker.set, "date", run_date=alarm, id=str(id(waker)), replace_existing=True
                )
                waker.wait(_LONGEST_SLEEP)

    def _attempt(self, step: Step, troubles: dict[Step, str]) -> float:
        """No error ends a thread. One that lasts, such as a full disk, is logged once."""
        try:
            wait = 0.0 if self._stopping else step()
        except Exception as error:
            if troubles.get(step) != explain(error) and not self._stopping:
                log.error("%s", explain(error))
            troubles[step] = explain(error)
            return _AFTER_TROUBLE
        if troubles.pop(step, None):
            log.info("The trouble has passed.")
        return wait

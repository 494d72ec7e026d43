"""When a bot posts. Nothing here reads a clock or keeps state.

The caller stores one time for each bot, its *mark*: every slot up to the mark is dealt with.

    mark = schedule.resume(stored_mark, now)       # store it, if it changed
    if schedule.is_due(mark, now):
        mark = schedule.take(mark, now)            # store it, and post
    wake_at = schedule.next_time(mark, now)
"""

import random
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import takewhile

from cronsim import CronSim

from rhapsode.errors import SetupError

_SECOND, _MINUTE, _DAY = timedelta(seconds=1), timedelta(minutes=1), timedelta(days=1)
_NEVER_POSTED = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class QuietHours:
    start: time
    end: time  # The first minute that is not quiet. Before `start`, it is on the next day.

    def __contains__(self, moment: time) -> bool:
        if self.start < self.end:
            return self.start <= moment < self.end
        return not self.end <= moment < self.start


@dataclass(frozen=True, kw_only=True)
class Schedule(ABC):
    zone: tzinfo = UTC
    jitter: timedelta = timedelta(0)
    quiet: QuietHours | None = None
    seed: str = ""  # The bot's name, so that two bots with one schedule get different jitter.

    @abstractmethod
    def resume(self, mark: datetime | None, now: datetime) -> datetime:
        """The mark to go on from: a first one for None, and a new one after the clock was set far back."""

    @abstractmethod
    def next_time(self, mark: datetime, now: datetime) -> datetime:
        """When to post next: `now` if a post is due, however many slots were missed."""

    @abstractmethod
    def is_due(self, mark: datetime, now: datetime, *, once: bool = False) -> bool:
        """`once` is for a caller that exits now, and so cannot wait for a slot that is near."""

    @abstractmethod
    def take(self, mark: datetime, now: datetime) -> datetime:
        """The mark after posting what is due."""

    def after_post(self, mark: datetime, posted: datetime) -> datetime:
        """The mark once it turns out that the bot posted at a time that the mark does not account for."""
        return self.take(mark, posted) if self.is_due(mark, posted, once=True) else mark

    def upcoming(self, mark: datetime | None, now: datetime, count: int) -> list[datetime]:
        """The times of the next posts, in the bot's zone, if it runs without a break."""
        mark, times = self.resume(mark, now), []
        for _ in range(count):
            now = self.next_time(mark, now)
            mark = self.take(mark, now)
            times.append(now.astimezone(self.zone))
        return times

    def posts_a_month(self, now: datetime) -> float:
        """The average from the next post on: over a year, or over 2,000 posts of a busier bot."""
        mark, posts = self.resume(None, now), 0
        first = moment = self.next_time(mark, now)
        while moment - first < 365 * _DAY and posts < 2000:
            mark, posts = self.take(mark, moment), posts + 1
            moment = self.next_time(mark, moment)
        return posts * 30 * (_DAY / (moment - first))

    def is_quiet(self, moment: datetime) -> bool:
        return self.quiet is not None and moment.astimezone(self.zone).time() in self.quiet

    def after_quiet_hours(self, moment: datetime) -> datetime:
        """`moment`, or the end of the quiet hours that it falls in."""
        if self.quiet is None or not self.is_quiet(moment):
            return moment
        today = moment.astimezone(self.zone).date()
        ends = (  # On the night the clocks change, a time of day has two readings.
            datetime.combine(today + days * _DAY, self.quiet.end, self.zone)
            .replace(fold=fold)
            .astimezone(UTC)
            for days in range(3)
            for fold in (0, 1)
        )
        return min(end for end in ends if end > moment and not self.is_quiet(end))

    def _delayed(self, slot: datetime, gap: timedelta) -> datetime:
        """The slot with its jitter, which depends on nothing else and never passes the next slot."""
        share = random.Random(f"{self.seed} {slot.timestamp():.0f}").random()
        delayed = slot + min(self.jitter, gap * 0.9) * share
        return slot if self.is_quiet(delayed) else delayed


@dataclass(frozen=True)
class Every(Schedule):
    """Slots a fixed time apart. One that falls in the quiet hours waits for their end."""

    interval: timedelta

    def resume(self, mark: datetime | None, now: datetime) -> datetime:
        if mark is None:
            return _NEVER_POSTED
        return now if mark - now > self.interval else mark

    def next_time(self, mark: datetime, now: datetime) -> datetime:
        if mark == _NEVER_POSTED:
            return self.after_quiet_hours(now)
        slot = self.after_quiet_hours(mark.astimezone(UTC) + self.interval)
        return self.after_quiet_hours(max(self._delayed(slot, self.interval), now))

    def is_due(self, mark: datetime, now: datetime, *, once: bool = False) -> bool:
        # Started hourly from outside, an hourly bot would miss every slot that it reached a second early.
        early = min(self.interval / 50, 5 * _MINUTE) if once else timedelta(0)
        return not self.is_quiet(now) and self.next_time(mark, now) - now <= early

    def take(self, mark: datetime, now: datetime) -> datetime:
        if mark == _NEVER_POSTED:
            return now
        mark = mark.astimezone(UTC)
        slot = self.after_quiet_hours(mark + self.interval)
        slot += max(0, (now - slot) // self.interval) * self.interval
        # After an outage the next slot may be close, so count from now rather than post twice in a row.
        return now if now - self._delayed(slot, self.interval) > self.interval / 2 else slot


@dataclass(frozen=True)
class Cron(Schedule):
    """Slots as cron reads `expression`, less those in the quiet hours."""

    expression: str

    def resume(self, mark: datetime | None, now: datetime) -> datetime:
        return now if mark is None or mark - now > _DAY else mark

    def next_time(self, mark: datetime, now: datetime) -> datetime:
        missed = self._slot_after(mark)
        if self._time_of(missed) > now:
            return self._time_of(missed)
        missed = max(missed, self._slot_before(now))
        following = self._slot_after(max(missed, now))
        catch_up = self.after_quiet_hours(max(self._time_of(missed), now))
        # A catch-up just ahead of the next slot would make two posts in a row.
        too_late = catch_up - self._time_of(missed) > max((following - missed) / 2, _MINUTE)
        return self._time_of(following) if too_late else catch_up

    def is_due(self, mark: datetime, now: datetime, *, once: bool = False) -> bool:
        if once:
            return not self.is_quiet(now) and self._time_of(self._slot_after(mark)) <= now
        return self.next_time(mark, now) <= now

    def take(self, mark: datetime, now: datetime) -> datetime:
        return now

    def after_post(self, mark: datetime, posted: datetime) -> datetime:
        # A server's clock is known to a second or so, and may put a post just before its own slot.
        return super().after_post(mark, posted + 5 * _SECOND)

    def _time_of(self, slot: datetime) -> datetime:
        return self._delayed(slot, self._slot_after(slot) - slot) if self.jitter else slot

    def _slot_after(self, moment: datetime) -> datetime:
        moment = moment.astimezone(UTC)
        for _ in range(1000):
            # In the hour that the clocks repeat, cronsim may first name a time that has passed.
            slots = (slot.astimezone(UTC) for slot in CronSim(self.expression, moment.astimezone(self.zone)))
            slot = next((slot for slot in slots if slot > moment), None)
            if slot is None:
                raise SetupError(f'"{self.expression}" names no day that exists. Choose other days.')
            slot = self._earliest_slot(moment, slot)
            if not self.is_quiet(slot):
                return slot
            moment = self.after_quiet_hours(slot) - _SECOND
        raise SetupError(f'"{self.expression}" names only times in quiet_hours. Change one or the other.')

    def _earliest_slot(self, moment: datetime, slot: datetime) -> datetime:
        """cronsim advances by hours, so it can step over a slot after the clocks move by 30 minutes."""
        # It advances from the start of the present hour.
        before, after = (moment - 60 * _MINUTE).astimezone(self.zone), slot.astimezone(self.zone)
        if f"{before:%z}"[3:] == f"{after:%z}"[3:]:  # The minutes of the two offsets.
            return slot
        earlier = (each.astimezone(UTC) for each in CronSim(self.expression, after, reverse=True))
        return min([slot, *takewhile(lambda each: each > moment, earlier)])

    def _slot_before(self, moment: datetime) -> datetime:
        earlier = CronSim(self.expression, (moment + _SECOND).astimezone(self.zone), reverse=True)
        slots = (slot.astimezone(UTC) for slot in earlier)
        return next((slot for slot in slots if slot <= moment and not self.is_quiet(slot)), _NEVER_POSTED)

"""`rhapsode status`"""

import json as jsonlib
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from rhapsode_bot.bots.health import BotHealth
from rhapsode_bot.bots.queue import open_queue
from rhapsode_bot.clock import format_time
from rhapsode_bot.files.names import CONFIG
from rhapsode_bot.ledger import LedgerError, deliveries
from rhapsode_bot.logs import one_line


def status(*, json: bool = False, config: Path = CONFIG) -> int:
    """Say how the bots are doing. Exits non-zero when a person is needed.

    Parameters
    ----------
    json
        Print the same as JSON.
    config
        The bots' settings, or their folder.
    """
    with open_queue(config) as queue:
        queue.ledger.verify()
        with suppress(LedgerError):  # A ledger that cannot be written is among the problems below.
            deliveries.hold_stale(queue.ledger)  # Its sender may be gone, or stuck in the request.
        health = queue.health()
    if json:
        report = asdict(health)
        for bot, entry in zip(report["bots"], (each.last_post for each in health.bots), strict=True):
            bot["last_post"] = entry and entry.as_json()
        print(jsonlib.dumps(report, default=datetime.isoformat, ensure_ascii=False, indent=2))
    else:
        lines = [
            f"{health.daemon} {health.pipe}".strip(),
            *(line for bot in health.bots for line in _lines(bot)),
            "",
            *(f"Note: {one_line(note)}" for note in health.notes),
        ]
        lines += [f"Needs you: {one_line(problem)}" for problem in health.problems] or ["Nothing needs you."]
        print("\n".join(lines))
    return 1 if health.problems else 0


def _lines(bot: BotHealth) -> list[str]:
    rows = [("last post", "none yet")]
    if bot.last_post and bot.last_posted:
        rows = [("last post", _time(bot.last_posted)), ("", bot.last_post.text)]
        rows += [("", each.url) for each in bot.last_post.deliveries if each.url]
    rows.append(("next slot", _time(bot.next_slot)))
    rows.append(("queue", f"{bot.queued} to go out, {bot.candidates} to review"))
    for each in bot.services:
        rows.append((each.service, f"{each.account} {each.words}".strip()))
        if each.answered:
            rows.append(("", f"last answered {_time(each.answered.astimezone(bot.next_slot.tzinfo))}"))
    title = f"{bot.name} (rehearsing: it has no post_to)" if bot.rehearsing else bot.name
    return ["", title, *(f"  {label:10} {one_line(words)}" for label, words in rows)]


def _time(when: datetime) -> str:
    return format_time(when.timestamp(), when.tzinfo)

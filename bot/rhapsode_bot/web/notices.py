"""What the page says after an action."""

from dataclasses import dataclass

from rhapsode_bot.ledger.posts import Entry
from rhapsode_bot.web.filters import service

_AFTER_RETRACTING = {
    "retracted": "It is deleted from {}.",
    "retracting": "It is not deleted from {} yet: a daemon keeps trying, or you can try again.",
    "unknown": "It may yet land on {}. A daemon deletes it if it does.",
    "held": "It may still be on {}: delete it there by hand.",
}


@dataclass(frozen=True)
class Notice:
    words: str
    undo: Entry | None = None  # The post that its Undo button takes back.
    is_alert: bool = False
    post: Entry | None = None  # Shown as it now is.


def after_retracting(entry: Entry) -> Notice:
    outcomes = [
        _AFTER_RETRACTING.get(each.state, "It is not on {}.").format(service(each.service))
        for each in entry.deliveries
    ]
    unfinished = any(each.state in ("retracting", "unknown", "held") for each in entry.deliveries)
    return Notice(" ".join([f"Post {entry.id}:", *outcomes]), is_alert=unfinished)

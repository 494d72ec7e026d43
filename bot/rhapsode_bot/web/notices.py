"""What the page says after an action."""

from dataclasses import dataclass

from rhapsode_bot.ledger.posts import Entry


@dataclass(frozen=True)
class Notice:
    words: str
    undo: Entry | None = None  # The post that its Undo button takes back.
    is_alert: bool = False
    post: Entry | None = None  # Shown as it now is.

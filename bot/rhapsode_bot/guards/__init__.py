"""What a finished post must not be. Every way out of Rhapsode asks here first."""

from rhapsode_bot.guards.objections import COPY, REPEAT, Guards, repeat_key

__all__ = ["COPY", "REPEAT", "Guards", "repeat_key"]

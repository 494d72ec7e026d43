"""What a finished post must not be. Every post is checked here before it is printed or sent."""

from rhapsode_bot.guards.objections import COPY, REPEAT, Guards

__all__ = ["COPY", "REPEAT", "Guards"]

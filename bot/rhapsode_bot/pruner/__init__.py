"""Finds the best part of a sample.

`layout` divides the sample into units, `seams` says where a post may open, go on and close, and `search`
tries the runs that this leaves, the best first.
"""

from rhapsode_bot.pruner.search import Objection, Part, best_part

__all__ = ["Objection", "Part", "best_part"]

"""Finds the best part of a sample.

`layout` divides the sample into units, `cut_scores` says where a post may open, go on and close, and
`search` tries the runs that this leaves, the best first.
"""

from rhapsode_bot.pruner.balance import is_balanced
from rhapsode_bot.pruner.layout import is_stanza
from rhapsode_bot.pruner.search import SamplePart, best_part

__all__ = ["SamplePart", "best_part", "is_balanced", "is_stanza"]

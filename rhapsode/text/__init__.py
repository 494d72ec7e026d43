"""Text as Rhapsode sees it: its normal form, its segments, and what it has in common with a corpus."""

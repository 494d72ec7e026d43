"""The bots at work: the daemon, each bot's slots and replies, the review queue and the health report."""

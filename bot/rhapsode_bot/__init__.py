"""From text to posts: the pruner, the guards, the ledger, the schedule and the services."""

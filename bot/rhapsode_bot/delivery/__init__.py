"""From the ledger to the services: sending each post exactly once, for a bot or for the pipe."""

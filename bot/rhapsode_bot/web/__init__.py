"""The web page. It reads forms and shows results; the queue, the pruner and the guards decide."""

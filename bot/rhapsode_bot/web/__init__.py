"""The web page. It reads forms and shows results; the desk, the pruner and the guards decide."""

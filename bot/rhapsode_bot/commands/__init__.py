"""One file a command. Each parses its options and calls the modules beside this package."""

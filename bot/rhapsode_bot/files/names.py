"""The names of the files in a bot's folder."""

from pathlib import Path

CONFIG = Path("rhapsode.toml")
CREDENTIALS = Path("credentials.py")
LEDGER = Path("rhapsode.db")

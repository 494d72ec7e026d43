"""The text of a settings file: rhapsode.toml or credentials.py."""

from pathlib import Path


def read_text(path: Path) -> str:
    """The corpus's decoder is not used: its 26 MB of statistics would stay in a daemon's memory."""
    from bs4.dammit import UnicodeDammit  # A tenth of a second, which --help should not wait for.

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")

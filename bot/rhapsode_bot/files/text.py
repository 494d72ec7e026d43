"""The text of a settings file: rhapsode.toml or credentials.py."""

from pathlib import Path


def read_text(path: Path) -> str:
    """Not the corpus's decoder: that loads 26 MB of statistics even for ASCII, which a daemon keeps."""
    from bs4.dammit import UnicodeDammit  # A tenth of a second, which --help should not wait for.

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")

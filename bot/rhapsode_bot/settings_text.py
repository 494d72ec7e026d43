"""The text of a settings file: rhapsode.toml or credentials.py."""

from pathlib import Path


def read_text(path: Path) -> str:
    """Both formats are UTF-8 by definition, so only a file saved some other way is guessed at.

    A guess keeps 26 MB of the daemon's memory, and takes some random keys for UTF-7.
    """
    data = path.read_bytes()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from rhapsode_corpora.decoding import decode

        text = decode(data, str(path))
    return text.replace("\r\n", "\n").replace("\r", "\n")

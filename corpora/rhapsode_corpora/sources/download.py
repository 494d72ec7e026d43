"""Fetches one file of a built-in corpus. It reaches the cache whole and checked, or not at all."""

from pathlib import Path

import pooch
import requests
from rich.console import Console
from rich.progress import DownloadColumn, Progress

_TIMEOUT_SECONDS = 30


class DownloadError(Exception):
    """Why, in a few words."""


class _Bar:
    """A rich progress bar, with the methods of tqdm's that pooch calls."""

    def __init__(self, progress: Progress, name: str) -> None:
        self.total = 0
        self._progress, self._task = progress, progress.add_task(name, total=None)

    def update(self, size: int) -> None:
        self._progress.update(self._task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._task)

    def close(self) -> None:
        self._progress.remove_task(self._task)


def download(address: str, path: Path, sha256: str | None) -> None:
    console = Console(stderr=True)
    layout = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(*layout, console=console, transient=True, disable=not console.is_terminal) as progress:
        fetch = pooch.HTTPDownloader(progressbar=_Bar(progress, path.name), timeout=_TIMEOUT_SECONDS)

        def fetch_checked(url: str, scratch: str, owner: object) -> None:
            fetch(url, scratch, owner)
            # With no checksum, a hotel's log-in page would be cached as poetry for ever.
            if sha256 is None and not _is_book(Path(scratch).read_bytes()):
                raise DownloadError("what came is not a whole Project Gutenberg book")

        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(address, sha256, fname=path.name, path=path.parent, downloader=fetch_checked)
        except requests.HTTPError as error:
            raise DownloadError(f"the server answered {error.response.status_code}") from None
        except requests.exceptions.SSLError:
            raise DownloadError("no secure connection, so check the clock and any proxy") from None
        except requests.RequestException:
            raise DownloadError("no connection, so this machine may be offline") from None
        except ValueError:
            raise DownloadError("what came has the wrong checksum") from None


def _is_book(data: bytes) -> bool:
    return b"END OF" in data and b"PROJECT GUTENBERG" in data and not data.lstrip().startswith(b"<")

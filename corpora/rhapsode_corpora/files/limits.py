"""How much is read before giving up. Each limit is far above real use; docs/corpora.md lists them."""

from dataclasses import dataclass

from rhapsode.errors import CorpusError

MB = 1_000_000
FILE_BYTES = 500 * MB
ARCHIVE_BYTES = 1000 * MB  # unpacked, media aside
INFLATION = 200  # Text packs 3 to 50 times smaller, and a bomb up to 1,000 times or more.
FREE_INFLATION_BYTES = 20 * MB  # The ratio is not checked below this size.
FREE_MEDIA_BYTES = 2000 * MB  # Passing over this much of a tar takes seconds, and no memory.
ARCHIVE_DEPTH = 4
ARCHIVE_FILES = 500_000
RECORD_CHARS = 20 * MB  # one JSON record, or one cell of a CSV file
SHEET_CELLS = 20_000_000


def check_file_size(name: str, size: int) -> None:
    if size > FILE_BYTES:
        raise CorpusError(f"{name} is over the limit of {FILE_BYTES // MB} MB a file. Give a part of it.")


@dataclass
class UnpackBudget:
    """What one packed file may unpack to, shared with the archives inside it."""

    name: str
    packed: int
    files: int = 0
    passed_over: int = 0
    kept: int = 0

    def spend(self, size: int, *, kept: bool = True, files: int = 1) -> None:
        """Account for bytes before they are inflated. Those not `kept` are only passed over."""
        self.files += files
        self.passed_over += 0 if kept else size
        self.kept += size if kept else 0
        most = self.packed * INFLATION
        if self.kept > max(FREE_INFLATION_BYTES, most) or self.passed_over > max(FREE_MEDIA_BYTES, most):
            self._refuse(f"inflates to over {INFLATION} times its size")
        if self.kept > ARCHIVE_BYTES:
            self._refuse(f"holds over {ARCHIVE_BYTES // MB:,} MB besides media")
        if self.files > ARCHIVE_FILES:
            self._refuse(f"holds over {ARCHIVE_FILES:,} files")

    def check_depth(self, depth: int) -> None:
        if depth > ARCHIVE_DEPTH:
            self._refuse(f"nests archives over {ARCHIVE_DEPTH} deep")

    def _refuse(self, fault: str) -> None:
        raise CorpusError(f"{self.name} {fault}, which is past the limit. If you trust it, unpack it first.")

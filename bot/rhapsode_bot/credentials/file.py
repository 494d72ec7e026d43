"""Reads and updates credentials.py as data. It is never executed, and no message quotes it."""

import ast
import io
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from rhapsode.errors import SetupError
from rhapsode_bot.files.text import read_text

_FORM = 'Write each line like name = "value", in straight quotes.'


def read_assignments(path: Path) -> dict[str, str]:
    return {name: str(value.value or "") for name, value in _assignments(_source(path), path)}


def write_assignments(path: Path, values: Mapping[str, str]) -> None:
    """Set these values where they stand or at the end, and keep every other line and comment."""
    source = _source(path)
    present = [(name, node) for name, node in _assignments(source, path) if name in values]
    lines = [line.encode() for line in io.StringIO(source)]  # The parser's columns count bytes.
    for name, node in reversed(present):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + repr(values[name]).encode() + after]
    kept = b"".join(lines).decode().rstrip("\n")
    added = [f"{name} = {value!r}" for name, value in values.items() if name not in dict(present)]
    write_private(path, "".join(f"{part}\n" for part in [kept, *added] if part))


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step, with mode 600 from its first byte."""
    path = path.resolve()  # A link stays a link.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)


def _source(path: Path) -> str:
    return read_text(path) if path.exists() else ""


def _assignments(source: str, path: Path) -> Iterator[tuple[str, ast.Constant]]:
    for statement in _statements(source, path):
        match statement:
            case ast.Expr(value=ast.Constant()):  # A docstring.
                pass
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str() | None) as value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.Constant(value=str() | None) as value)
            ):
                yield name.lower(), value
            case _:
                raise SetupError(f"{path}, line {statement.lineno}: this file is read, never run. {_FORM}")


def _statements(source: str, path: Path) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):  # A warning would quote part of a secret.
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = getattr(error, "lineno", None) or 1
    raise SetupError(f"{path}, line {line} cannot be read. {_FORM}")

"""An owner's keys, from credentials.py and the environment.

This is a package because a module of its name would be git-ignored, like the owner's file.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rhapsode_bot.credentials.file import read_assignments
from rhapsode_bot.credentials.saved_login import SavedLogin

_PREFIX = "RHAPSODE_"


@dataclass(frozen=True)
class Credentials:
    path: Path  # Where the file is, or would be.
    values: Mapping[str, str] = field(repr=False)  # None is empty.

    def get(self, key: str) -> str:
        return self.values.get(key, "")

    def saved_login(self, service: str, *keys: str) -> SavedLogin:
        """The login made with these values, kept beside the file. Other values do not find it."""
        digest = hashlib.sha256(ascii([self.get(key) for key in keys]).encode()).hexdigest()[:16]
        return SavedLogin(self.path.parent / ".rhapsode-logins" / f"{service}-{digest}")


def variable(key: str) -> str:
    """The environment variable that overrides a key."""
    return _PREFIX + key.upper()


def read_credentials(path: Path, environment: Mapping[str, str] = os.environ) -> Credentials:
    """A missing file holds no credentials, and neither does an unedited copy of the example."""
    values = read_assignments(path)
    for name, value in environment.items():
        if name.startswith(_PREFIX) and value.strip():
            values[name.removeprefix(_PREFIX).lower()] = value
    return Credentials(path, {key: value.strip() for key, value in values.items() if value.strip()})

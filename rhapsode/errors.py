"""The errors that a user can do something about. Each message is one line: the cause, then the fix."""


class RhapsodeError(Exception):
    """Printed as one line, with no traceback."""


class UsageError(RhapsodeError):
    """An option or argument that cannot be obeyed."""


class SetupError(RhapsodeError):
    """A config, a credential, a ledger or an installation that needs attention."""


class CorpusError(RhapsodeError):
    """Text that cannot be read or learnt from."""


class ModelError(RhapsodeError):
    """A model that cannot be opened, trained or used as asked."""

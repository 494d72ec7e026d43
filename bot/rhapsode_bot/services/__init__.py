"""Lists the services and connects to them.

Each service has a module of its name here, which holds a `PROVIDER`. That module is imported only when it is
needed, and imports its client library only when an account is connected.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from rhapsode.errors import SetupError
from rhapsode_bot.lengths import BLUESKY, MASTODON, Limit, X

if TYPE_CHECKING:  # `prune` and `compose` need only the limits, and start sooner without these.
    from rhapsode_bot.credentials import Credentials
    from rhapsode_bot.services.base import Provider, Service

# The one list of services, each with its usual limit. `Service.limit` has an account's own.
LIMITS = {limit.name: limit for limit in (BLUESKY, MASTODON, X)}


def names() -> list[str]:
    return list(LIMITS)


def usual_limits(wanted: Sequence[str] = ()) -> list[Limit]:
    """The limits of these services, or of all if none is named."""
    return [LIMITS[name] for name in wanted or LIMITS]


def provider(name: str) -> Provider:
    """What is known of a service without an account, such as its keys and prices."""
    found: Provider = importlib.import_module(f"{__name__}.{name}").PROVIDER
    return found


def configured(credentials: Credentials) -> list[str]:
    """The services that have any key at all. `connect` says if one of them lacks the rest."""
    return [name for name in names() if any(map(credentials.get, provider(name).keys))]


def connect(name: str, credentials: Credentials, timeout: timedelta) -> Service:
    """Makes no request. Raises SetupError when a key is missing or malformed."""
    if missing := [key for key in provider(name).keys if not credentials.get(key)]:
        lack = "lacks" if credentials.path.exists() else "is missing, and with it"
        raise SetupError(f"{credentials.path} {lack} {', '.join(missing)}. Run `rhapsode login {name}`.")
    return provider(name).connect(credentials, timeout)

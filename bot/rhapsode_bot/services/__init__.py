"""Finds the services and connects to them.

Every module here but `base`, `wire` and those that start with an underscore is a service, named as its
file, and holds a `PROVIDER`. Each imports its client library only when an account is connected.
"""

import importlib
import pkgutil
from datetime import timedelta

from rhapsode.errors import SetupError
from rhapsode_bot.credentials import Credentials
from rhapsode_bot.services.base import Provider, Service


def names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return [name for name in modules if name not in ("base", "wire") and not name.startswith("_")]


def provider(name: str) -> Provider:
    """What is known of a service without an account, such as its usual `.limit`."""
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

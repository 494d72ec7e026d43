"""Deletes a retracted post from a service. The only code that calls `Service.delete`.

Deleting twice does no harm, so after a failure or a crash it is simply tried again.
"""

from collections.abc import Iterable
from pathlib import Path

from rhapsode.errors import RhapsodeError, SetupError
from rhapsode_bot import services
from rhapsode_bot.clock import moment
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.delivery.connection import Session, back_off
from rhapsode_bot.delivery.post_settings import PostSettings
from rhapsode_bot.ledger import Ledger, LedgerError, deliveries, retractions
from rhapsode_bot.ledger.deliveries import KnownIds
from rhapsode_bot.ledger.posts import Entry
from rhapsode_bot.ledger.retractions import Retraction
from rhapsode_bot.logs import explain
from rhapsode_bot.services.base import Refused, ServiceError


def delete(ledger: Ledger, session: Session, retraction: Retraction, timeout: float) -> ServiceError | None:
    """Make one attempt, and record what came of it. Returns the error, if there was one."""
    try:
        session.service.delete(retraction.remote_id or _find(ledger, session, retraction))
    except Refused as error:
        deliveries.close(ledger, retraction.id, "held", f"it could not be deleted: {error}")
        return error
    except ServiceError as error:
        wait = back_off(error, retraction.failures + 1) * timeout
        retractions.postpone(ledger, retraction.id, str(error), wait)
        return error
    else:
        deliveries.close(ledger, retraction.id, "retracted", "deleted by the owner's wish")
    return None


def delete_now(ledger: Ledger, entry: Entry, choices: Iterable[PostSettings]) -> None:
    """One attempt on each service, with the first of `choices` that has the keys of the post's account."""
    by_keys: dict[Path, PostSettings] = {}
    for settings in choices:
        by_keys.setdefault(settings.credentials, settings)
    for delivery in entry.deliveries:
        if delivery.state not in ("retracting", "unknown"):
            continue
        try:
            session, timeout = _connect(delivery.service, delivery.account, by_keys.values())
            _settle(ledger, session, entry.id)
        except LedgerError:
            raise
        except (RhapsodeError, OSError) as error:
            retractions.postpone(ledger, delivery.id, explain(error), 0.0)
            continue
        if retraction := retractions.first(ledger, session.account.id, entry.id):
            delete(ledger, session, retraction, timeout)


def _connect(name: str, account: str | None, choices: Iterable[PostSettings]) -> tuple[Session, float]:
    """Another account's server would say that there is no such post, which would pass for a deletion."""
    errors: list[Exception] = []
    for settings in choices:
        try:
            service = services.connect(name, read_credentials(settings.credentials), settings.timeout)
            if service.account().id == account:
                return Session(service, service.account()), settings.timeout.total_seconds()
            raise SetupError(f"{settings.credentials} is for another account now. Log in to the post's own.")
        except (RhapsodeError, OSError) as error:
            errors.append(error)
    raise errors[0]


def _settle(ledger: Ledger, session: Session, post: int) -> None:
    """Look an unknown delivery up early. It counts as absent only once its wait is over."""
    if attempt := deliveries.first_unknown(ledger, session.account.id, post):
        is_over = attempt.look_at <= ledger.clock.now()
        known = KnownIds(ledger, session.account.id)
        if receipt := session.service.find(attempt.content, attempt.key, moment(attempt.doubted or 0), known):
            deliveries.sent(ledger, attempt.id, receipt)
        elif is_over:
            deliveries.mark_not_found(ledger, attempt.id)


def _find(ledger: Ledger, session: Session, retraction: Retraction) -> str:
    known = KnownIds(ledger, session.account.id)
    receipt = session.service.find(retraction.content, retraction.key, moment(retraction.attempted), known)
    if receipt is None:
        raise Refused("It was not found on the account.")
    return receipt.id

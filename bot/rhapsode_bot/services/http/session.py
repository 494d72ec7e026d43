"""The HTTP session through which every client library sends.

The libraries build and sign the requests. What came of one is judged here, from the response itself, because
their exceptions blur what matters: one raises a rate-limit error after a 200, another takes a redirect
for success, and none tells a request that never left from one whose answer was lost.
"""

import ipaddress
import logging
import re
import ssl
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from urllib3.exceptions import ConnectTimeoutError, ReadTimeoutError

from rhapsode.errors import SetupError
from rhapsode_bot.services.base import NeedsOwner, Refused, ServiceError, TryLater, UnknownOutcome
from rhapsode_bot.services.http.deadline import DeadlineAdapter
from rhapsode_bot.services.http.responses import Response, error_for_status

T = TypeVar("T")

# At DEBUG these print tokens and signatures.
for _library in ("oauthlib", "requests_oauthlib", "tweepy"):
    logging.getLogger(_library).setLevel(logging.WARNING)


def server_address(text: str, key: str) -> str:
    """`scheme://host[:port]`, from an address as people paste it. Errors leave it out: it may be a token."""
    try:
        parts = urlsplit(text if "://" in text else f"https://{text.rpartition('/@')[0] or text}")
        host = (parts.hostname or "").encode("idna").decode()
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        host = ""
    if not re.fullmatch(r"[a-z0-9_.:-]+", host) or parts.scheme not in ("http", "https"):
        raise SetupError(f'{key} is not an address. Write it like "https://example.social".')
    if parts.scheme == "http" and not _is_loopback(host):
        raise SetupError(f"{key} starts with http://, which would show your keys to others. Use https://.")
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class ServiceSession(requests.Session):
    """A session that remembers its last exchange, so that `call` can say what it meant."""

    def __init__(
        self,
        service: str,
        server: str,
        timeout: timedelta,
        *,
        secrets: Iterable[str] = (),
        post_path: str = "",
        instead_of: str = "",
        special: Callable[[Response], type[ServiceError] | None] = lambda _: None,
    ) -> None:
        """`instead_of` is a host that a library insists on. `special` reads a service's own error codes."""
        super().__init__()
        for scheme in ("http://", "https://"):
            self.mount(scheme, DeadlineAdapter())
        self.server, self.host = server, urlsplit(server).netloc
        self.secrets = set(secrets)
        self.response: Response | None = None
        self.trust_env = not _is_loopback(urlsplit(server).hostname)  # Plain http must not reach a proxy.
        self._service, self._timeout, self._special = service, timeout, special
        self._post_path, self._instead_of = post_path, instead_of
        self._posting = False
        self._failure: ServiceError | None = None

    def call(self, action: Callable[[], object], read: Callable[[Any], T], *, sending: bool = False) -> T:
        """Run a library call and `read` the JSON of its last response, or raise what the failure means."""
        self.response, self._failure, self._posting = None, None, False
        try:
            action()
        except Exception as error:  # Its text may quote a header, and the response tells more.
            if self.response is None and self._failure is None:
                kind = Refused if sending else TryLater
                self._failure = kind(f"The client made no request to {self.host}: {type(error).__name__}.")
        if self._failure:
            raise self._failure
        if self.response and not 200 <= self.response.status < 300:
            raise self._error(self.response)
        try:
            return read(self.response and self.response.body)
        except (LookupError, TypeError, ValueError, AttributeError):
            pass
        failure = UnknownOutcome if self._posting else TryLater
        raise failure(f"{self.host} answered with something other than a {self._service} response.")

    def answered(self, *statuses: int) -> bool:
        return self.response is not None and self.response.status in statuses

    def clock_ahead(self) -> timedelta:
        """The server's clock less ours, to within a second or so."""
        return self.response.clock_ahead if self.response else timedelta(0)

    def server_time(self, moment: datetime) -> datetime:
        """What the server's clock showed when ours showed `moment`."""
        return moment + self.clock_ahead()

    def if_offered(self, ask: Callable[[], T]) -> T | None:
        """None where the server lacks the call, keeps it from us, or answers it with its home page."""
        try:
            return ask()
        except (TryLater, NeedsOwner):
            if self.answered(200, 204, 400, 401, 403, 404, 405, 410, 422, 501):
                return None
            raise

    def while_offered(self, pages: Iterator[T]) -> Iterator[T]:
        """The pages, as far as the server will show them."""
        while (page := self.if_offered(partial(next, pages, None))) is not None:
            yield page

    def request(self, method: Any, url: Any, *args: Any, **options: Any) -> requests.Response:
        if self._instead_of:
            url = url.replace(self._instead_of, self.server, 1)
        self.response, self._failure = None, None
        self._posting = method == "POST" and urlsplit(url).path == self._post_path
        options["timeout"] = self._timeout.total_seconds()
        options["auth"] = options.get("auth") or (lambda request: request)  # Or ~/.netrc would sign it.
        try:
            self._check_scheme(url)
            raw = super().request(method, url, *args, **options)
        except requests.RequestException as error:
            self._failure = self._network_error(error)
            raise
        finally:
            # Some servers drop an idle connection unannounced, which would make a post's outcome unknown.
            self.close()
        self.response = Response.of(raw, datetime.now(UTC))
        return raw

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        """Only a read is followed, and only on the same server: a redirected POST becomes a GET."""
        target = super().get_redirect_target(resp)
        if not target or resp.request.method != "GET":
            return None
        return target if urlsplit(urljoin(resp.url, target))[:2] == urlsplit(resp.url)[:2] else None

    def clean(self, text: str) -> str:
        """A server's words as one printable line, without any secret that it echoed."""
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            for form in (secret, requests.utils.quote(secret, safe="")):  # type: ignore[attr-defined]
                text = re.sub(_pattern(form), "[secret]", text)
        return " ".join("".join(c if c.isprintable() else " " for c in text).split())

    def _check_scheme(self, url: str) -> None:
        """Servers name further addresses, for logging in and for an account's home."""
        parts = urlsplit(url)
        if parts.scheme != "https" and (self.trust_env or not _is_loopback(parts.hostname)):
            self._failure = NeedsOwner(f"{self.host} points to an address without https. Tell its admin.")
            raise self._failure

    def _network_error(self, error: requests.RequestException) -> ServiceError:
        reason = getattr(error.args[0], "reason", None) if error.args else None
        causes = (reason, *getattr(reason, "args", ()))
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
            return TryLater(f"The certificate of {self.host} is not valid. Check this machine's clock.")
        # A refused connection and an unknown name are both kinds of ConnectTimeoutError.
        if any(isinstance(cause, ConnectTimeoutError) for cause in causes):
            return TryLater(f"{self.host} cannot be reached. Check the address and the network.")
        kind = UnknownOutcome if self._posting else TryLater
        if any(isinstance(cause, ReadTimeoutError) for cause in error.args):
            return kind(f"{self.host} gave no answer in {self._timeout.total_seconds():g} s.")
        return kind(f"The connection to {self.host} broke.")

    def _error(self, response: Response) -> ServiceError:
        kind = self._special(response)
        if kind is None or (issubclass(kind, Refused) and not self._posting):
            kind = error_for_status(response, posting=self._posting)
        words = self.clean(response.words)[:200].rstrip(".")
        message = f"{self.host} answered {response.status}{f' ({words})' if words else ''}."
        if kind is TryLater:
            return TryLater(message, response.retry_at)
        if kind is NeedsOwner:
            login = f"run `rhapsode login {self._service}`"
            if response.status == 402:
                return kind(f"{message} Add credit to the account.")
            if response.status < 400:
                return kind(f"{message} The server has moved: {login} with its new address.")
            return kind(f"{message} Check the account, its keys and their permissions, or {login}.")
        return kind(message)


def _pattern(secret: str) -> str:
    """A very short secret is hidden only as a whole word, or no message would stay readable."""
    return re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)"

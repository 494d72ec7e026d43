"""Sending, and what each failure means, through the real client libraries."""

import logging
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
import requests

from rhapsode.errors import SetupError
from rhapsode_bot import services
from rhapsode_bot.credentials import read_credentials
from rhapsode_bot.services.base import Duplicate, NeedsOwner, Post, Refused, TryLater, UnknownOutcome
from servers import Answer, Fault, MastodonServer, write_credentials
from servers.accounts import connect, send

AMEN = Post("And he said, Amen.")


def test_a_post_is_stored_once_and_has_a_receipt(server, tmp_path):
    receipt = send(connect(server, tmp_path), Post('1 "Žluťoučký" <kůň> & 🐴\nsaid so.'))
    assert server.texts == ['1 "Žluťoučký" <kůň> & 🐴\nsaid so.']
    assert receipt.id == server.posts[0].id
    assert receipt.url.startswith("http")


def test_connecting_costs_no_request_and_the_account_is_asked_once(server, tmp_path):
    service = services.connect(
        server.name, read_credentials(write_credentials(tmp_path, server)), timedelta(seconds=30)
    )
    assert server.requests == []
    assert service.account().name.startswith("@kjv")
    asked = len(server.requests)
    assert service.account().id.startswith(f"{server.name}:")
    assert len(server.requests) == asked


def test_an_account_keeps_its_identity_through_a_new_token_and_name(mastodon, tmp_path):
    before = connect(mastodon, tmp_path).account()
    mastodon.token, mastodon.username = "another-token", "bible"
    after = connect(mastodon, tmp_path).account()
    assert (after.id, after.name) == (before.id, f"@bible@{mastodon.host}")


def test_mastodon_gets_the_key_the_visibility_and_the_warning(mastodon, tmp_path):
    service = connect(mastodon, tmp_path)
    service.send(AMEN, "key-1")
    service.send(Post("Woe.", "private", "scripture"), "key-2")
    stored = [(post.key, post.visibility, post.content_warning) for post in mastodon.posts]
    assert stored == [("key-1", "unlisted", ""), ("key-2", "private", "scripture")]


OUTCOMES = [
    (Fault.STORED_THEN_504, UnknownOutcome),
    (Fault.STORED_THEN_DROPPED, UnknownOutcome),
    (Fault.DROPPED, UnknownOutcome),
    (Fault.UNAVAILABLE, UnknownOutcome),
    (Answer(520, b"<html>"), UnknownOutcome),
    (Answer(200, {}), UnknownOutcome),
    (Answer(200, []), UnknownOutcome),
    (Answer(200, b""), UnknownOutcome),
    (Answer(200, b"<html>Sign in to the Wi-Fi</html>"), UnknownOutcome),
    (Answer(200, {"errors": [{"message": "Hm"}]}), UnknownOutcome),
    (Answer(200, {"id": None, "uri": None, "data": {"id": None}}), UnknownOutcome),
    (Answer(303, b"", {"Location": "/"}), UnknownOutcome),
    (Fault.RATE_LIMITED, TryLater),
    (Answer(429, b"", {"x-rate-limit-reset": "soon", "x-ratelimit-reset": "soon"}), TryLater),
    (Answer(403, b"<html>Checking your browser</html>"), TryLater),
    (Answer(404, b"404 page not found"), TryLater),
    (Answer(307, b"", {"Location": "/"}), TryLater),
    (Fault.REFUSED, Refused),
    (Fault.NO_CREDIT, NeedsOwner),
    (Answer(403, {"error": "The account is suspended"}), NeedsOwner),
    (Answer(301, b"", {"Location": "/"}), NeedsOwner),
]


def test_each_failure_has_one_meaning_and_costs_one_request(server, tmp_path):
    service = connect(server, tmp_path)
    for number, (fault, meaning) in enumerate(OUTCOMES):
        server.script(fault)
        before = len(server.requests)
        with pytest.raises(meaning, match=server.host):
            send(service, Post(f"Verse {number}."))
        assert len(server.requests) == before + 1, fault


def test_a_server_that_hangs_is_given_up_on(server, tmp_path):
    service = connect(server, tmp_path, impatient=True)
    server.script(Fault.STORED_THEN_HUNG)
    with pytest.raises(UnknownOutcome, match="no answer"):
        send(service, AMEN)


@pytest.mark.parametrize(
    ("start", "drop"),
    [
        (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a"),
        (b"HTTP/1.1 100 Continue\r\n\r\n", b"HTTP/1.1 100 Continue\r\n\r\n"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n", b" "),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"1\r\n \r\n"),
        (b"HTTP/1.0 200 OK\r\n\r\n[]", b" "),  # Cut off anywhere, this reads as an account with no posts.
    ],
    ids=["header", "continue", "body", "chunks", "unsized"],
)
def test_an_answer_that_trickles_for_ever_is_given_up_on_and_proves_nothing(server, tmp_path, start, drop):
    service = connect(server, tmp_path, impatient=True)
    key, endless = service.new_key(), Answer(body=drop, trickle=start, stored=True)
    server.script(endless)
    with pytest.raises(UnknownOutcome, match="no answer"):
        service.send(AMEN, key)
    server.script_reads(endless)
    with pytest.raises(TryLater, match="no answer"):
        service.find(AMEN, key, datetime.now(UTC))


def test_a_refused_connection_certainly_sent_nothing(server, tmp_path):
    service = connect(server, tmp_path)
    server.stop()
    with socket.socket() as holder:  # Keeps the port from anyone else, and accepts nothing.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", int(server.host.split(":")[1])))
        with pytest.raises(TryLater, match="cannot be reached"):
            send(service, AMEN)


def test_a_revoked_token_needs_the_owner(server, tmp_path):
    service = connect(server, tmp_path)
    server.down = Fault.UNAUTHORISED
    with pytest.raises(NeedsOwner, match=f"rhapsode login {server.name}"):
        send(service, AMEN)


@pytest.mark.parametrize("hours", [0, 5, -5])
def test_a_rate_limit_ends_by_our_clock(server, tmp_path, hours):
    service = connect(server, tmp_path)
    server.clock_ahead, server.reset_after = timedelta(hours=hours), 900
    server.script(Fault.RATE_LIMITED)
    before = datetime.now(UTC)
    with pytest.raises(TryLater) as caught:
        send(service, AMEN)
    assert (
        before + timedelta(seconds=898) < caught.value.retry_at < datetime.now(UTC) + timedelta(seconds=903)
    )


def test_a_spent_daily_limit_outlasts_the_short_one(x, tmp_path):
    now = int(datetime.now(UTC).timestamp())
    daily = {"x-user-limit-24hour-remaining": 0, "x-user-limit-24hour-reset": now + 36_000}
    x.script(Answer(429, {}, {"x-rate-limit-reset": now + 60, **daily}))
    with pytest.raises(TryLater) as caught:
        send(connect(x, tmp_path), AMEN)
    assert caught.value.retry_at.timestamp() >= now + 35_999


def test_a_bad_rate_limit_header_after_a_200_is_still_a_success(mastodon, tmp_path):
    mastodon.script(Answer(200, {"id": "5"}, {"X-RateLimit-Reset": "never"}))
    assert send(connect(mastodon, tmp_path), AMEN).id == "5"


def test_x_tells_a_duplicate_from_a_bad_post_and_from_a_bad_app(x, tmp_path):
    service = connect(x, tmp_path)
    send(service, AMEN)
    with pytest.raises(Duplicate):
        send(service, AMEN)
    with pytest.raises(Refused):
        send(service, Post("long " * 100))
    x.script(x.error(403, "Your client app is not configured with the appropriate oauth1 app permissions"))
    with pytest.raises(NeedsOwner, match="permissions"):
        send(service, Post("Selah."))


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_no_redirect_leads_to_another_server(server, tmp_path, status):
    service = connect(server, tmp_path)
    with MastodonServer() as elsewhere:
        server.down = Answer(status, b"", {"Location": elsewhere.url + server.post_path})
        with pytest.raises((NeedsOwner, TryLater, UnknownOutcome)):
            send(service, AMEN)
        with pytest.raises((NeedsOwner, TryLater)):
            service.find(AMEN, service.new_key(), datetime.now(UTC))
        assert elsewhere.requests == []


def test_a_read_follows_a_redirect_within_the_server(mastodon, tmp_path):
    service = connect(mastodon, tmp_path)
    mastodon.max_characters = 777
    mastodon.script_reads(Answer(301, b"", {"Location": "/api/v2/instance"}))
    assert service.limit().size == 777


def test_no_secret_is_in_an_error_or_a_log(server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    service = connect(server, tmp_path)
    send(service, AMEN)
    secrets = [value for key, value in server.credentials.items() if not key.endswith(("server", "handle"))]
    secrets += getattr(server, "tokens", [])
    seen = []
    for secret in secrets:
        server.script(server.error(500, f"Could not use\n\x1b[2J{secret}"))
        with pytest.raises(UnknownOutcome, match="Could not use") as caught:
            send(service, AMEN)
        assert str(caught.value).isprintable()
        assert caught.value.__context__ is None
        seen.append(str(caught.value))
    assert not [secret for secret in secrets if secret in "".join(seen) + caplog.text]


def test_mastodon_has_the_limit_of_its_instance(mastodon, tmp_path):
    mastodon.max_characters = 1000
    assert connect(mastodon, tmp_path).limit().size == 1000
    mastodon.instance_v2, mastodon.max_characters = False, 5000
    assert connect(mastodon, tmp_path).limit().size == 5000
    service = connect(mastodon, tmp_path)
    mastodon.script_reads(Answer(200, {}), Answer(200, {"configuration": None}))
    assert service.limit().size == 500


def test_gotosocial_counts_links_in_full(mastodon, tmp_path):
    service = connect(mastodon, tmp_path)
    statuses = {"max_characters": 5000, "characters_reserved_per_url": 25}
    mastodon.script_reads(
        Answer(200, {"version": "0.19.1+git-1a2b", "configuration": {"statuses": statuses}})
    )
    assert service.limit().measure("https://example.org/" + "a" * 80) == 100


def test_a_limit_is_not_guessed_while_the_server_is_down(mastodon, tmp_path):
    service = connect(mastodon, tmp_path)
    mastodon.down, mastodon.requests = Fault.UNAVAILABLE, []
    with pytest.raises(TryLater):
        service.limit()
    assert len(mastodon.requests) == 1


def test_a_token_that_names_a_file_is_still_a_token(mastodon, tmp_path):
    mastodon.token = str(tmp_path / "credentials.py")
    assert connect(mastodon, tmp_path).account().name.startswith("@kjv")


def test_a_netrc_file_and_a_proxy_do_not_touch_loopback_requests(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ann password other")
    with MastodonServer() as proxy:
        for name, value in {"NETRC": tmp_path / "netrc", "http_proxy": proxy.url, "no_proxy": ""}.items():
            monkeypatch.setenv(name, str(value))
        send(connect(server, tmp_path), AMEN)
        assert (server.texts, proxy.requests) == ([AMEN.text], [])


def test_the_original_tools_keys_may_hold_accents(x, tmp_path):
    x.keys |= {"consumer_key": "tvůj klíč", "access_token": "žeton"}
    send(connect(x, tmp_path), AMEN)
    assert x.texts == [AMEN.text]


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("mastodon_server", "http://example.org", "https://"),
        ("mastodon_server", "http://localhost.example.org", "https://"),
        ("mastodon_server", "ftp://example.org", "not an address"),
        ("mastodon_server", "my server", "not an address"),
        ("mastodon_server", "example.org:port", "not an address"),
        ("mastodon_token", "two\nlines", "mastodon_token"),
        ("mastodon_token", "", "lacks mastodon_token"),
    ],
)
def test_bad_keys_are_refused_before_any_request(mastodon, tmp_path, key, value, words):
    path = tmp_path / "credentials.py"
    path.write_text("".join(f"{k} = {v!r}\n" for k, v in (mastodon.credentials | {key: value}).items()))
    with pytest.raises(SetupError, match=words):
        services.connect("mastodon", read_credentials(path), timedelta(seconds=1))


@pytest.mark.parametrize(
    "pasted",
    ["example.org", "Example.org/", "https://example.org/home", "@kjv@example.org", "example.org/@kjv"],
)
def test_a_server_may_be_pasted_in_any_usual_form(pasted):
    from rhapsode_bot.services.http.session import server_address

    assert server_address(pasted, "server") == "https://example.org"


def test_only_the_client_in_use_is_imported(mastodon, tmp_path):
    write_credentials(tmp_path, mastodon)
    program = (
        "import sys, pathlib; from rhapsode_bot import services, credentials, config\n"
        "keys = credentials.read_credentials(pathlib.Path('credentials.py'))\n"
        "[services.connect(name, keys, config.TIMEOUT).account() for name in services.configured(keys)]\n"
        "print([name for name in ('mastodon', 'tweepy', 'atproto', 'httpx') if name in sys.modules])"
    )
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.strip() == "['mastodon']", ran.stderr


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        ("Posts are limited to a maximum of one cashtag ($SYMBOL).", Refused),
        ("Crypto addresses are prohibited for the first 7 days after authentication.", Refused),
        ("A rule that is new this year.", Refused),
        ("Your account is temporarily locked.", NeedsOwner),
        ("Your client app is not configured with the appropriate oauth1 app permissions.", NeedsOwner),
        ("The user used for authentication is suspended", NeedsOwner),
        ("Forbidden", NeedsOwner),
    ],
)
def test_xs_403_is_about_the_post_unless_it_speaks_of_the_account(x, tmp_path, words, meaning):
    service = connect(x, tmp_path)
    x.down = x.error(403, words)
    with pytest.raises(meaning):
        send(service, AMEN)
    with pytest.raises(NeedsOwner):
        service.find(AMEN, "key", datetime.now(UTC))


def test_x_is_asked_at_its_present_host_and_keeps_the_id_that_ledgers_hold(x, tmp_path, monkeypatch):
    credentials = read_credentials(write_credentials(tmp_path, x))
    del credentials.values["x_server"]
    asked, request = [], requests.Session.request

    def to_loopback(session, method, url, **options):
        asked.append(url)
        session.trust_env = False
        return request(session, method, x.url + urlsplit(url).path, **options)

    monkeypatch.setattr(requests.Session, "request", to_loopback)
    account = services.connect("x", credentials, timedelta(seconds=30)).account()
    assert (asked, account.id) == (["https://api.x.com/2/users/me"], "x:api.twitter.com:42")

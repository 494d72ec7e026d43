"""`rhapsode login`, with its answers piped in."""

import logging
import stat

import pytest

from bots import write_config
from rhapsode_bot.credentials import read_credentials
from servers import BlueskyServer, Fault


@pytest.fixture
def path(tmp_path):
    return tmp_path / "credentials.py"


def lines(*answers):
    return "".join(f"{answer}\n" for answer in answers)


def test_a_pasted_token_is_proved_and_saved_beside_what_was_there(cli, mastodon, path):
    path.write_text("# Mine\nconsumer_key = 'kept'\n")
    ran = cli("login", "mastodon", stdin=lines(mastodon.url + "/home", mastodon.token))
    assert (ran.status, ran.out) == (0, "")
    assert read_credentials(path).values == {"consumer_key": "kept", **mastodon.credentials}
    assert path.read_text().startswith("# Mine\n")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert f"@kjv@{mastodon.host}" in ran.err and mastodon.rules[0] in ran.err
    assert "Warning" not in ran.err and mastodon.token not in ran.err
    assert mastodon.attempts == []


def test_mastodon_by_browser_asks_for_few_rights_and_warns_of_the_bot_flag(cli, mastodon, path):
    mastodon.marked_as_bot = False
    ran = cli("login", "mastodon", stdin=lines(mastodon.url, "", mastodon.code))
    assert read_credentials(path).values == mastodon.credentials
    assert f"{mastodon.url}/oauth/authorize?client_id=app-id" in ran.err and "None" not in ran.err
    assert [scope for scope in mastodon.requests[0].params["scopes"].split() if "write" in scope] == [
        "write:statuses"
    ]
    assert "not marked as a bot" in ran.err


@pytest.mark.parametrize("by_pin", [False, True])
def test_x(cli, x, path, caplog, by_pin):
    caplog.set_level(logging.DEBUG)
    path.write_text(f"x_server = {x.url!r}")
    keys = list(x.keys.values())
    ran = cli("login", "x", stdin=lines(*keys[:2], "", x.pin) if by_pin else lines(*keys))
    assert read_credentials(path).values == x.credentials
    assert "Automated" in ran.err and "$0.015" in ran.err
    assert not any(key in ran.err + caplog.text for key in keys)
    assert "Warning" not in ran.err


@pytest.mark.parametrize(
    ("scopes", "lacking"),
    [
        (["profile"], "read:statuses and write:statuses"),
        (["read"], "write:statuses"),
        (["write"], "read:statuses"),
    ],
)
def test_a_token_without_the_scopes_is_refused(cli, mastodon, path, scopes, lacking):
    mastodon.scopes = scopes
    ran = cli("login", "mastodon", stdin=lines(mastodon.url, mastodon.token))
    asked, *_, refusal = ran.err.splitlines()
    assert "read:accounts, read:statuses, read:notifications and write:statuses" in asked
    assert (ran.status, path.exists(), mastodon.attempts) == (1, False, [])
    assert f"lacks {lacking}." in refusal


@pytest.mark.parametrize("scopes", [["profile", "read:statuses", "write:statuses"], None])
def test_a_token_that_can_post_or_whose_scopes_are_not_told_is_taken(cli, mastodon, scopes):
    mastodon.scopes = scopes
    assert cli("login", "mastodon", stdin=lines(mastodon.url, mastodon.token)).status == 0


def test_keys_that_can_only_read_are_refused(cli, x, path):
    x.access_level = "read"
    path.write_text(f"x_server = {x.url!r}")
    ran = cli("login", "x", stdin=lines(*x.keys.values()))
    assert ran.status == 1 and "keys can only read" in ran.err


@pytest.mark.parametrize(
    ("post_to", "step"),
    [
        (None, "run `rhapsode init`"),
        ([], 'add the line post_to = ["mastodon"] under [bots.kjv]'),
        (["x"], 'change the line to post_to = ["x", "mastodon"] under [bots.kjv]'),
        (["x", "mastodon"], "Next, run `rhapsode check`"),
    ],
)
def test_it_ends_with_the_step_that_is_left(cli, mastodon, tmp_path, post_to, step):
    if post_to is not None:
        write_config(tmp_path, post_to=post_to or None)
    assert step in cli("login", "mastodon", stdin=lines(mastodon.url, mastodon.token)).err.splitlines()[-1]


@pytest.mark.parametrize("marked", [False, True])
def test_bluesky_warns_of_a_missing_bot_label(cli, bluesky, path, marked):
    bluesky.marked_as_bot = marked
    path.write_text(f"bluesky_server = {bluesky.url!r}")
    ran = cli("login", "bluesky", stdin=lines(f"@{bluesky.handle}", bluesky.password))
    assert (ran.status, "not marked as a bot" in ran.err) == (0, not marked)
    assert read_credentials(path).values == bluesky.credentials


@pytest.fixture
def directory(monkeypatch):
    """Bluesky's own server, which also stands for its directory of DIDs."""
    with BlueskyServer() as server:
        for name in ("bluesky.USUAL_SERVER", "bluesky_login.USUAL_SERVER", "bluesky_login._DIRECTORY"):
            monkeypatch.setattr(f"rhapsode_bot.services.{name}", server.url)
        yield server


@pytest.mark.parametrize(
    "before", ["", "bluesky_handle = 'old.example'\nbluesky_server = 'http://127.0.0.1:1'"]
)
def test_a_bluesky_accounts_server_is_found_from_its_handle(cli, bluesky, directory, path, before):
    path.write_text(before)
    directory.home = bluesky.url
    ran = cli("login", "bluesky", stdin=lines(bluesky.handle, bluesky.password))
    assert read_credentials(path).values == bluesky.credentials
    assert (bluesky.logins, directory.logins) == (1, 0)
    assert bluesky.host in ran.err


def test_an_account_that_bluesky_hosts_logs_in_at_the_usual_server(cli, directory, path):
    directory.home = "https://morel.us-east.host.bsky.network"
    assert cli("login", "bluesky", stdin=lines(directory.handle, directory.password)).status == 0
    assert "bluesky_server" not in read_credentials(path).values


def test_a_handle_that_nobody_has_is_refused_before_the_password_is_asked_for(cli, directory):
    assert "Check the handle" in cli("login", "bluesky", stdin=lines("nobody.example")).refusal()


@pytest.mark.parametrize("answers", [("wrong-token",), ("", "wrong-code"), ("",)])
def test_a_failed_login_saves_nothing(cli, mastodon, path, answers):
    path.write_text("mastodon_token = 'old'")
    ran = cli("login", "mastodon", stdin=lines(mastodon.url, *answers))
    assert ran.status == 1 and "nothing was saved" in ran.err.splitlines()[-1]
    assert path.read_text() == "mastodon_token = 'old'"


def test_a_server_that_is_down_is_asked_once(cli, mastodon):
    mastodon.down = Fault.UNAVAILABLE
    assert "503" in cli("login", "mastodon", stdin=lines(mastodon.url, "")).err.splitlines()[-1]
    assert len(mastodon.requests) == 1


def test_rules_that_cannot_be_fetched_do_not_cost_the_login(cli, mastodon, path):
    mastodon.script_reads(Fault.NONE, Fault.NONE, Fault.UNAVAILABLE)
    ran = cli("login", "mastodon", stdin=lines(mastodon.url, mastodon.token))
    assert ran.status == 0 and "About page" in ran.err and path.exists()


def test_it_writes_the_file_of_the_bot_that_is_named(cli, mastodon, tmp_path, monkeypatch):
    bots = (f'[bots.{name}]\nmodel = "m"\nevery = "1h"\ncredentials = "{name}.py"\n' for name in "ab")
    (tmp_path / "rhapsode.toml").write_text("".join(bots))
    assert "--bot" in cli("login", "mastodon").refusal()
    monkeypatch.setenv("RHAPSODE_MASTODON_TOKEN", "stale")
    ran = cli("login", "mastodon", "--bot", "b", stdin=lines(mastodon.url, mastodon.token))
    assert read_credentials(tmp_path / "b.py", {}).values == mastodon.credentials
    assert "Unset RHAPSODE_MASTODON_TOKEN" in ran.err


def test_a_mistyped_service_gets_the_nearest(cli):
    assert 'Did you mean "bluesky"' in cli("login", "blusky").refusal()

"""`rhapsode login`, with its answers piped in."""

import logging
import stat

import pytest

from bots import write_config
from rhapsode_bot.credentials import read_credentials
from servers import Fault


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


def test_keys_that_can_only_read_are_pointed_out(cli, x, path):
    x.access_level = "read"
    path.write_text(f"x_server = {x.url!r}")
    assert "keys can only read" in cli("login", "x", stdin=lines(*x.keys.values())).err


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


def test_bluesky(cli, bluesky, path):
    path.write_text(f"bluesky_server = {bluesky.url!r}")
    assert cli("login", "bluesky", stdin=lines(f"@{bluesky.handle}", bluesky.password)).status == 0
    assert read_credentials(path).values == bluesky.credentials


@pytest.mark.parametrize("answers", [("wrong-token",), ("", "wrong-code"), ("",)])
def test_a_failed_login_saves_nothing(cli, mastodon, path, answers):
    path.write_text("mastodon_token = 'old'")
    ran = cli("login", "mastodon", stdin=lines(mastodon.url, *answers))
    assert ran.status == 1 and "nothing was saved" in ran.err.splitlines()[-1]
    assert path.read_text() == "mastodon_token = 'old'"


def test_a_server_that_is_down_is_asked_once(cli, mastodon):
    mastodon.down = Fault.UNAVAILABLE
    assert "503" in cli("login", "mastodon", stdin=lines(mastodon.url, "")).refusal()
    assert len(mastodon.requests) == 1


def test_rules_that_cannot_be_fetched_do_not_cost_the_login(cli, mastodon, path):
    mastodon.script_reads(Fault.NONE, Fault.UNAVAILABLE)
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

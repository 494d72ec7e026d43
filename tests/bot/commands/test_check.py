"""`rhapsode check`."""

import re
import shutil
from datetime import UTC, datetime

import pytest

import rhapsode
from fakes import scripted
from rhapsode_bot.bots import marks
from rhapsode_bot.config import load_config
from rhapsode_bot.guards import harm
from rhapsode_bot.ledger import Ledger
from servers import Fault, write_credentials


@pytest.fixture
def configure(tmp_path, model_path):
    def configure(*servers, extra="", model=model_path, every='every = "6h"'):
        write_credentials(tmp_path, *servers).chmod(0o600)
        (tmp_path / "rhapsode.toml").write_text(
            f'[bots.kjv]\nmodel = "{model}"\ntimezone = "UTC"\npost_to = {[each.name for each in servers]}\n'
            f"{every}\n{extra}"
        )

    return configure


def times(ran):
    return [datetime.fromisoformat(f"{found}Z") for found in re.findall(r"\w{3} ([\d :-]{19}) UTC", ran.out)]


def test_it_proves_everything_and_posts_nothing(cli, configure, mastodon, x, bluesky, tmp_path):
    configure(mastodon, x, bluesky)
    ran = cli("check")
    assert (ran.status, ran.err) == (0, "")
    assert f"@kjv@{mastodon.host}" in ran.out and bluesky.handle in ran.out
    assert re.search(r"it writes +\S+ ", ran.out)
    assert "x: about $1.80 a month, for 120 posts" in ran.out
    assert ran.out.count("warning") == 1 and "only word lists" in ran.out
    assert "to go live" not in ran.out and "only log" not in ran.out
    assert [(moment - times(ran)[0]).total_seconds() / 3600 for moment in times(ran)] == [0, 6, 12, 18, 24]
    assert mastodon.attempts == x.attempts == bluesky.attempts == []
    assert not (tmp_path / "rhapsode.db").exists()


def test_the_slots_go_on_from_the_ledger(cli, configure, tmp_path):
    configure()
    last = datetime.now(UTC).replace(microsecond=0)
    with Ledger(tmp_path) as ledger:
        marks.move(ledger, load_config(tmp_path).bot(None), last)
    ran = cli("check")
    assert ran.status == 0 and "rehearses" in ran.out
    assert (times(ran)[0] - last).total_seconds() == 6 * 3600


def test_a_bot_that_rehearses_is_told_how_to_go_live(cli, configure, mastodon, x, tmp_path):
    configure()
    assert re.search("to go live +run `rhapsode login", cli("check").out)
    write_credentials(tmp_path, mastodon, x)
    ran = cli("check")
    assert 'post_to = ["mastodon", "x"] under [bots.kjv]' in ran.out
    assert ran.out.endswith("will only log the posts.\n")


def test_the_demos_model_is_pointed_out(cli, configure, model_path, tmp_path):
    configure(model=shutil.copy(model_path, tmp_path / "demo.h5"))
    assert re.search("warning +this is the demo's model", cli("check").out)


def test_one_fault_does_not_hide_another(cli, configure, mastodon, x):
    configure(mastodon, x, model="gone.h5")
    mastodon.down = Fault.UNAUTHORISED
    ran = cli("check")
    assert "rhapsode login mastodon" in ran.refusal() and "1 more failed" in ran.err
    assert re.findall(r"(\w+) +FAILED", ran.out) == ["mastodon", "model"]
    assert "@kjv," in ran.out and len(times(ran)) == 5


def test_missing_credentials_name_the_login(cli, configure, mastodon, tmp_path):
    configure(mastodon)
    (tmp_path / "credentials.py").unlink()
    assert "rhapsode login mastodon" in cli("check").refusal()


def test_a_suffix_that_leaves_no_room_fails(cli, configure):
    configure(extra=f'suffix = "{"x" * 280}"')
    assert "Nothing to post" in cli("check").refusal()


def test_the_post_is_shown_with_its_frame_and_prompt_and_x_counts_links_and_reads(cli, configure, x):
    configure(x, extra='prefix = "example.org"\nsuffix = "#kjv"\nprompts = ["And Moses"]')
    ran = cli("check")
    assert re.search(r"it writes +example.org And Moses.* #kjv\n", ran.out)
    assert "120 posts at $0.2" in ran.out and "($1.20 a month that way)" in ran.out


def test_a_link_costs_more_and_risky_settings_are_pointed_out(cli, configure, mastodon, x, tmp_path):
    extra = 'suffix = "example.org"\nvisibility = "public"\ncontent_warning = "bot"\nreplies = true'
    configure(mastodon, x, extra=extra, every='cron = "0,30 * * * *"')
    mastodon.marked_as_bot = False
    (tmp_path / "credentials.py").chmod(0o644)
    ran = cli("check")
    assert ran.status == 0 and "$288" in ran.out
    for words in (
        "not marked as a bot",
        "one public post an hour",
        "On x anyone",
        "no replies on X",
        "chmod",
    ):
        assert words in ran.out


def test_keys_that_cannot_do_what_the_bot_needs_fail(cli, configure, mastodon, x):
    mastodon.scopes = ["profile", "read:statuses", "write:statuses"]
    configure(mastodon)
    assert cli("check").status == 0
    configure(mastodon, extra="replies = true")
    assert "lacks read:notifications." in cli("check").refusal()
    mastodon.scopes = ["profile"]
    assert "write:statuses" in cli("check").refusal()
    x.access_level = "read"
    configure(x)
    assert "keys can only read" in cli("check").refusal()


def test_it_fetches_the_classifier(cli, configure, monkeypatch):
    fetched, corpus = [], "And the rain fell."
    monkeypatch.setattr(harm, "prepare", lambda: fetched.append(True))
    monkeypatch.setattr(rhapsode, "load", lambda _: scripted(lambda _, count: [corpus] * count, corpus))
    configure()
    assert ("only word lists" in cli("check").out, len(fetched)) == (False, 1)


def test_with_no_config_it_names_init(cli):
    assert "rhapsode init" in cli("check").refusal()

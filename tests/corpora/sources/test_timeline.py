"""`corpus timeline`, through the real client libraries."""

import time
from pathlib import Path

import pytest

from corpus_files import learnt
from servers.base import Answer, Fault
from servers.social import Social


@pytest.fixture
def social():
    with Social() as server:
        yield server


@pytest.fixture(params=["@wren@social.example", "wren.example"], ids=["mastodon", "bluesky"])
def fetch(request, cli, social):
    return lambda: cli("corpus", "timeline", request.param, "--server", social.url, "-o", "me.jsonl")


def test_a_timeline_is_paged_and_then_brought_up_to_date(cli, social, fetch):
    social.add("One.", "Two.", "@ann Three. https://a.example", "Four.", "Five.")
    assert "5 new posts" in fetch().err
    social.add("Six.")
    social.requests.clear()
    assert "1 new post, 6 in all" in fetch().err
    assert not any("authorization" in request.headers for request in social.requests)
    ran = cli("corpus", "text", "me.jsonl")
    assert learnt(ran) == ["One.", "Two.", "Three.", "Four.", "Five.", "Six."]
    assert "of posts" in ran.err


def test_boosts_and_warned_posts_are_never_written(social, fetch):
    social.add("Mine.")
    social.add(
        "SECRET",
        status={"reblog": {"id": "1"}},
        item={"reason": {"$type": "app.bsky.feed.defs#reasonRepost"}},
    )
    social.add("SECRET", status={"spoiler_text": "food"}, record={"labels": {"values": [{"val": "nudity"}]}})
    assert "1 new post," in fetch().err
    assert "SECRET" not in Path("me.jsonl").read_text()


def test_a_run_cut_short_changes_nothing(cli, social, fetch):
    social.add("One.", "Two.", "Three.", "Four.", "Five.")
    social.script_reads(Fault.NONE, Fault.NONE, Answer(503, {}))
    assert "503" in fetch().refusal()
    social.add("Six.")
    assert not list(Path().glob("*me.jsonl*"))
    assert "6 new posts, 6 in all" in fetch().err
    whole = Path("me.jsonl").read_text()
    social.script_reads(Fault.NONE, Fault.NONE, Answer(503, {}))
    assert (fetch().status, Path("me.jsonl").read_text()) == (1, whole)


def test_a_post_deleted_on_the_server_leaves_the_file(cli, social, fetch):
    social.add("One.", "Two.", "Three.", "Four.", "Five.")
    fetch()
    del social.feed[-1], social.feed[0]
    assert "2 removed, 3 in all" in fetch().err
    assert learnt(cli("corpus", "text", "me.jsonl")) == ["Two.", "Three.", "Four."]
    social.feed.clear()
    assert "delete me.jsonl too" in fetch().refusal()
    assert "Three." in Path("me.jsonl").read_text()


@pytest.mark.parametrize("closed", [Answer(401, {}), Answer(200, [])])
def test_the_owners_token_opens_a_closed_server_and_goes_to_no_other(cli, social, closed):
    route = social.route
    social.route = lambda r: closed if "statuses" in r.path and "authorization" not in r.headers else route(r)
    social.add("One.")
    for server, status in (("https://other.example", 1), (social.url, 0)):
        assert not any("authorization" in request.headers for request in social.requests)
        Path("credentials.py").write_text(f"mastodon_server = {server!r}\nmastodon_token = 'token-1'")
        ran = cli("corpus", "timeline", f"{social.url}/@wren", "-o", "me.jsonl")
        assert (ran.status, Path("me.jsonl").exists()) == (status, not status)


def test_a_rate_limit_is_waited_out(social, fetch, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    social.add("One.")
    social.script_reads(Fault.NONE, Answer(429, {}, {"Retry-After": "900"}))
    assert "1 new post," in fetch().err
    assert len(waits) == 1


def test_nobot_is_refused_before_any_post_is_asked_for(social, fetch):
    social.bio = "Leave me be. #<b>NoBot"
    assert "#nobot" in fetch().refusal()
    assert len(social.requests) == 1


def test_another_file_is_not_overwritten(fetch):
    Path("me.jsonl").write_text('{"text": "mine"}\n')
    assert "--output" in fetch().refusal()
    assert Path("me.jsonl").read_text() == '{"text": "mine"}\n'


def test_a_private_post_that_a_server_shows_by_mistake_is_left_out(cli, social):
    social.add("SECRET", status={"visibility": "private"})
    ran = cli("corpus", "timeline", f"{social.url}/@wren")
    assert "followers-only posts: 1" in ran.err
    assert (ran.status, list(Path().glob("*.jsonl*"))) == (1, [])


def test_blueskys_shortened_links_go_by_their_facets(cli, social):
    link = {"index": {"byteStart": 6, "byteEnd": 20}, "features": [{"$type": "app.bsky.richtext.facet#link"}]}
    social.add("Kůň a.example/b... #tea", record={"facets": [link]})
    cli("corpus", "timeline", "wren.example", "--server", social.url)
    assert learnt(cli("corpus", "text", "wren.example.jsonl")) == ["Kůň #tea"]


def test_a_wrong_handle_gets_one_line(cli, social):
    assert "@you@example.social" in cli("corpus", "timeline", "wren").refusal()
    assert "Check the handle" in cli("corpus", "timeline", f"{social.url}/@nobody").refusal()

"""Finding out whether an attempt landed."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rhapsode.text.markup import post_text
from rhapsode_bot.services.base import Post, TryLater, UnknownOutcome
from rhapsode_bot.services.lookup import same_text
from servers import Answer, Fault
from servers.accounts import connect, send
from servers.mastodon import render

POST = Post(
    "3 It's <b> &amp; more,\n\n@ann@example.org #tag\nhttps://example.org/a/very/long/path/indeed?x=1&y=2"
)


@pytest.fixture(params=["mastodon", "x"])
def timeline(request):
    """The services that are searched by text."""
    return request.getfixturevalue(request.param)


def attempt(service, server, fault):
    key, now = service.new_key(), datetime.now(UTC)
    server.script(fault)
    with pytest.raises(UnknownOutcome):
        service.send(POST, key)
    return POST, key, now


def test_a_stored_post_is_found_and_a_dropped_one_is_absent(server, tmp_path):
    service = connect(server, tmp_path)
    assert service.find(*attempt(service, server, Fault.DROPPED)) is None
    send(service, Post("Another."))
    assert service.find(*attempt(service, server, Fault.DROPPED)) is None
    assert service.find(*attempt(service, server, Fault.STORED_THEN_504)).id == server.posts[-1].id


def test_a_post_stored_after_the_client_gave_up_is_found(server, tmp_path):
    server.late_by = 0.01
    made = attempt(connect(server, tmp_path, impatient=True), server, Fault.STORED_LATE)
    deadline = time.monotonic() + 30
    while not server.posts and time.monotonic() < deadline:
        time.sleep(0.01)
    assert connect(server, tmp_path).find(*made).id == server.posts[0].id


def test_a_look_that_fails_is_never_taken_for_absence(server, tmp_path):
    service = connect(server, tmp_path)
    made = attempt(service, server, Fault.DROPPED)
    failures = [Fault.DROPPED, Fault.UNAVAILABLE, Fault.RATE_LIMITED, Fault.REFUSED, server.error(404, "No")]
    odd = [b"", b"<html>", {}, None, {"errors": [{"title": "Hm"}], "meta": {}}, [{"id": "1"}]]
    for fault in failures + [Answer(200, body) for body in odd]:
        server.script_reads(fault)
        with pytest.raises(TryLater):
            service.find(*made)


@pytest.mark.parametrize("hours", [0, 50, -50])
def test_a_post_is_found_pages_back_whatever_the_servers_clock(timeline, tmp_path, hours):
    timeline.clock_ahead = timedelta(hours=hours)
    service = connect(timeline, tmp_path)
    made = attempt(service, timeline, Fault.STORED_THEN_DROPPED)
    for number in range(45):
        timeline.store(f"Later {number}.")
    assert service.find(*made).id == timeline.posts[0].id
    timeline.script_reads(Fault.NONE, Fault.UNAVAILABLE)
    with pytest.raises(TryLater):
        service.find(*made)


def test_a_post_is_found_although_our_clock_was_hours_fast_at_the_time(timeline, tmp_path):
    service = connect(timeline, tmp_path)
    post, key, now = attempt(service, timeline, Fault.STORED_THEN_504)
    assert service.find(post, key, now + timedelta(hours=3))


def test_the_look_stops_at_the_attempt(timeline, tmp_path):
    for number in range(200):
        timeline.store(f"Old {number}.", time=timeline.now() - timedelta(hours=1, seconds=-number))
    service = connect(timeline, tmp_path)
    timeline.requests.clear()
    assert service.find(POST, "key", datetime.now(UTC)) is None
    assert len(timeline.requests) == 1


def test_an_earlier_post_with_the_same_text_is_not_this_one(timeline, tmp_path):
    timeline.store(POST.text, time=timeline.now() - timedelta(days=7))
    earlier = timeline.store(POST.text)
    assert connect(timeline, tmp_path).find(POST, "key", datetime.now(UTC), {earlier.id}) is None


def test_a_server_that_cannot_page_gives_an_answer_only_if_it_shows_everything(mastodon, tmp_path):
    mastodon.ignored_params = {"max_id", "since_id", "limit"}
    service = connect(mastodon, tmp_path)
    mastodon.store("One.")
    assert service.find(POST, "key", datetime.now(UTC)) is None
    for number in range(25):
        mastodon.store(f"Later {number}.")
    with pytest.raises(TryLater, match="first page"):
        service.find(POST, "key", datetime.now(UTC))


@pytest.mark.parametrize("name", ["mastodon", "bluesky"])
def test_a_repeated_key_answered_with_500_leaves_one_copy(request, tmp_path, name):
    server = request.getfixturevalue(name)
    server.repeated_key_is_500 = True
    service = connect(server, tmp_path)
    made = attempt(service, server, Fault.STORED_THEN_504)
    with pytest.raises(UnknownOutcome):
        service.send(*made[:2])
    assert [service.find(*made).id] == [post.id for post in server.posts]


def test_a_real_servers_post_is_recognised(mastodon, tmp_path, shared):
    recording = json.loads((shared / "data/mastodon-replies/post-with-link.json").read_text("utf-8"))
    status = recording[0]["body"]
    service = connect(mastodon, tmp_path)
    mastodon.script_reads(Answer(200, [status]))
    found = service.find(Post("http://example.org/"), "key", datetime.fromisoformat(status["created_at"]))
    assert (found.id, found.url) == (status["id"], status["url"])


@pytest.mark.parametrize(
    ("sent", "shown", "same"),
    [
        ("See example.com now", "See https://t.co/abc now", True),
        ("See https://www.example.org/a/long/path", "See example.org/a/lo…", True),
        ("見てhttps://example.org/a です", "見てhttps://t.co/x です", True),
        ("1. *Thou* shalt :)", "Thou shalt 🙂", True),
        ("Cafe\u0301  au\nlait", "Café au lait", True),
        ("He said <b>so</b> &amp; left &lt;3", "He said so & left <3", True),
        ("Amen <3 X-D :beer:", "Amen ❤️ 😆 🍺", True),
        ("🐴", "🐴", True),
        ("🐴", "🐑", False),
        ("Post 12", "Post 13", False),
        ("見て", "見た", False),
        ("Amen.", "Amen. And amen.", False),
        ("New: https://example.org/1", "New: https://example.org/2", False),
    ],
)
def test_what_counts_as_the_same_text(sent, shown, same):
    assert same_text(sent, shown) is same


PIECES = [
    "a",
    "É",
    "7",
    " ",
    "\n",
    "\n\n",
    "<p>",
    "&lt;",
    "'",
    ".",
    "#x",
    " @b@c.org ",
    " https://a.org/b&c ",
    "語",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_recognised_after_mastodon_has_made_html_of_it(text):
    assert same_text(text, post_text(render(text)))

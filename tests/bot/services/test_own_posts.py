"""Reading back and deleting the account's own posts."""

from datetime import UTC, datetime, timedelta

import pytest

from rhapsode_bot.services.base import NeedsOwner, Post, Refused, TryLater
from rhapsode_bot.services.lookup import same_text
from servers import Answer, Fault
from servers.accounts import connect, send

HOUR = timedelta(hours=1)
TEXT = "Bread & <wine>: https://example.org/a/very/long/path/that/gets/cut/off"


def test_the_latest_posts_come_newest_first_and_tell_who_wrote_them(server, tmp_path):
    service = connect(server, tmp_path)
    assert service.latest_posts() == []
    parent = "at://did:plc:ann/app.bsky.feed.post/1"
    server.store("By hand.", time=server.now() - HOUR, reply_to=parent)
    receipt = send(service, Post(TEXT))
    ours, theirs = service.latest_posts()
    assert (ours.receipt, ours.reply_to, theirs.reply_to) == (receipt, "", parent)
    assert (same_text(TEXT, ours.text), same_text(TEXT, theirs.text)) == (True, False)
    assert round((datetime.now(UTC) - theirs.time) / HOUR, 1) == 1
    told = (True, False) if server.name == "mastodon" else (None, None)
    assert (ours.by_this_app, theirs.by_this_app) == told


@pytest.mark.parametrize("name", ["mastodon", "x"])
def test_their_times_are_by_our_clock(request, tmp_path, name):
    server = request.getfixturevalue(name)
    server.clock_ahead = 5 * HOUR
    server.store("Just now.")
    assert abs(connect(server, tmp_path).latest_posts()[0].time - datetime.now(UTC)) < HOUR


def test_one_page_is_read_unless_an_earlier_time_is_asked_for(server, tmp_path):
    size = {"mastodon": 40, "x": 10, "bluesky": 50}[server.name]
    for hours in range(3 * size, 0, -1):
        server.store(f"{hours} hours ago.", time=server.now() - hours * HOUR)
    service = connect(server, tmp_path)
    assert len(service.latest_posts()) == size
    assert len(service.latest_posts(server.now() - (size + 2) * HOUR)) == 2 * size


def test_a_server_that_shows_no_posts_differs_from_one_that_is_down(server, tmp_path):
    server.store("Amen.")
    service = connect(server, tmp_path)
    server.down = Answer(404, b"<html>Not found</html>")
    assert service.latest_posts() == []
    server.down = Fault.UNAVAILABLE
    with pytest.raises(TryLater):
        service.latest_posts()


def test_a_deletion_may_be_repeated(server, tmp_path):
    service = connect(server, tmp_path)
    first, _, third = (send(service, Post(text)) for text in ("One.", "Two.", "Three."))
    service.delete(first.id)
    server.script_reads(Fault.STORED_THEN_504)
    with pytest.raises(TryLater):
        service.delete(third.id)
    service.delete(third.id)
    assert server.texts == ["Two."]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (Answer(404, b"<html>"), TryLater),
        (Answer(200, b"<html>"), TryLater),
        (Fault.UNAUTHORISED, NeedsOwner),
    ],
)
def test_a_deletion_that_fails_says_so(server, tmp_path, fault, kind):
    service = connect(server, tmp_path)
    receipt = send(service, Post("Amen."))
    server.down = fault
    with pytest.raises(kind):
        service.delete(receipt.id)


def test_bluesky_will_not_call_another_accounts_post_deleted(bluesky, tmp_path):
    with pytest.raises(Refused):
        connect(bluesky, tmp_path).delete("at://did:plc:ann/app.bsky.feed.post/3kabc")


@pytest.mark.parametrize("answer", [Answer(404, b""), Answer(404, {"error": "Not found"}), Answer(405, b"")])
def test_a_post_that_the_server_cannot_delete_is_not_called_gone(mastodon, tmp_path, answer):
    service = connect(mastodon, tmp_path)
    receipt = send(service, Post("Amen."))
    mastodon.script_reads(answer)
    with pytest.raises(Refused, match="by hand"):
        service.delete(receipt.id)

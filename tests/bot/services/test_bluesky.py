"""Bluesky's saved login, record keys and facets."""

import stat

import pytest

from rhapsode_bot.services.base import NeedsOwner, Post, TryLater
from servers import Answer, Fault
from servers.accounts import connect, send
from servers.bluesky import DID


def saved(folder):
    (path,) = folder.glob(".rhapsode-logins/bluesky-*")
    return path


def test_a_restart_reuses_the_login(bluesky, tmp_path):
    for number in range(3):
        send(connect(bluesky, tmp_path), Post(f"Verse {number}."))
    assert (bluesky.logins, len(bluesky.posts)) == (1, 3)
    assert stat.S_IMODE(saved(tmp_path).stat().st_mode) == 0o600
    assert bluesky.password not in saved(tmp_path).read_text()


def test_a_login_that_is_running_out_is_renewed_and_saved(bluesky, tmp_path):
    bluesky.token_life = 60
    service = connect(bluesky, tmp_path)
    before = saved(tmp_path).read_text()
    send(service, Post("Amen."))
    assert saved(tmp_path).read_text() != before
    assert bluesky.logins == 1


def test_a_failed_renewal_is_no_unknown_outcome(bluesky, tmp_path):
    bluesky.token_life = 60
    service = connect(bluesky, tmp_path)
    bluesky.script_reads(Fault.STORED_THEN_504)
    with pytest.raises(TryLater):
        send(service, Post("Amen."))
    assert bluesky.attempts == []


def test_a_login_that_has_ended_is_made_again(bluesky, tmp_path):
    service = connect(bluesky, tmp_path)
    bluesky.tokens.clear()
    send(service, Post("Amen."))
    assert (bluesky.logins, bluesky.texts) == (2, ["Amen."])


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"a:::b:::c:::d:::e", b"a:::b:::c:::d"])
def test_a_damaged_saved_login_is_replaced(bluesky, tmp_path, damage):
    connect(bluesky, tmp_path)
    saved(tmp_path).write_bytes(damage)
    send(connect(bluesky, tmp_path), Post("Amen."))
    assert bluesky.logins == 2


def test_a_withdrawn_password_needs_the_owner(bluesky, tmp_path):
    service = connect(bluesky, tmp_path)
    bluesky.password, bluesky.tokens = "another-password", set()
    with pytest.raises(NeedsOwner, match="rhapsode login bluesky"):
        send(service, Post("Amen."))


def test_a_closed_account_needs_the_owner_and_costs_no_login(bluesky, tmp_path):
    service = connect(bluesky, tmp_path)
    bluesky.script(bluesky.error(400, "Account has been taken down", "AccountTakedown"))
    with pytest.raises(NeedsOwner, match="taken down"):
        send(service, Post("Amen."))
    assert bluesky.logins == 1


def test_an_answer_that_is_no_login_is_tried_again_later(bluesky, tmp_path):
    bluesky.script_reads(Answer(200, {"did": DID}))
    with pytest.raises(TryLater):
        connect(bluesky, tmp_path)


def test_keys_are_fresh_and_sort_by_time(bluesky, tmp_path):
    service = connect(bluesky, tmp_path)
    first = service.new_key()
    service.send(Post("Amen."), first)
    assert bluesky.posts[0].key == first < service.new_key()


def test_only_the_owners_links_tags_and_names_become_facets(bluesky, tmp_path):
    service = connect(bluesky, tmp_path)
    send(service, Post("And he said, Amen."))
    text = "Kůň https://example.org/a #žalm @ann.example.org @nobody.example.net ann@example.org"
    send(service, Post(text))
    plain, rich = (post.facets for post in bluesky.posts)
    marked = {
        text.encode()[facet["index"]["byteStart"] : facet["index"]["byteEnd"]].decode(): facet["features"][0]
        for facet in rich
    }
    assert plain == []
    assert list(marked) == ["https://example.org/a", "#žalm", "@ann.example.org"]
    assert marked["#žalm"] == {"$type": "app.bsky.richtext.facet#tag", "tag": "žalm"}
    assert marked["@ann.example.org"]["did"] == "did:plc:annexampleorg"

"""Reading mentions and answering them."""

import json

import pytest

from rhapsode_bot.services.base import NeedsOwner, Post, Refused, TryLater
from servers import Answer, Fault
from servers.accounts import connect, send


@pytest.fixture(params=["mastodon", "bluesky"])
def social(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def service(social, tmp_path):
    return connect(social, tmp_path)


def test_every_mention_after_the_cursor_comes(social, service):
    social.mention("From before.")
    start = service.mentions("")
    assert [mention.text for mention in start.mentions] == ["From before."]
    social.mention("One & <two>?")
    social.mention("Three.")
    inbox = service.mentions(start.cursor)
    assert [mention.text for mention in inbox.mentions[-2:]] == ["One & <two>?", "Three."]
    assert service.mentions(inbox.cursor).cursor == inbox.cursor != start.cursor


def test_a_flood_is_read_across_pages(social, service):
    cursor = service.mentions("").cursor
    for number in range(55):
        social.mention(str(number))
    social.script_reads(Fault.NONE, Fault.DROPPED)
    with pytest.raises(TryLater):
        service.mentions(cursor)
    assert [mention.text for mention in service.mentions(cursor).mentions] == list(map(str, range(55)))


def test_bots_and_nobot_profiles_are_marked(social, service):
    cursor = service.mentions("").cursor
    social.mention("Hi.", bio="I like robots. #nobotany")
    social.mention("Hi.", bot=True)
    social.mention("Hi.", bio="Poet.\n#NoBot")
    marks = [(mention.is_bot, mention.nobot) for mention in service.mentions(cursor).mentions]
    assert marks == [(False, False), (True, False), (False, True)]


def test_an_answer_joins_the_thread(social, service):
    cursor = service.mentions("").cursor
    root = social.mention("Who?")
    child = social.mention("Well?", reply_to=root)
    first, second = service.mentions(cursor).mentions
    assert first.thread == second.thread == root
    send(service, Post(second.opening + "I am.", reply_to=second.target))
    assert social.posts[0].reply_to == child


def test_mastodon_finds_the_root_and_pings_only_the_author(mastodon, tmp_path):
    service = connect(mastodon, tmp_path)
    mastodon.ignored_params = {"since_id"}
    root = mastodon.mention("Who?")
    answer = send(service, Post("I am.", reply_to=root))
    cursor = service.mentions("").cursor
    mastodon.mention("@bob@example.net Really?", reply_to=answer.id, visibility="private")
    mastodon.mention("Here.", author="eve", visibility="local")
    mastodon.notifications.append({"id": mastodon.new_id(), "type": "follow"})
    deep, local = service.mentions(cursor).mentions
    assert (deep.thread, deep.text, deep.visibility) == (root, "Really?", "private")
    assert (deep.opening, local.opening, local.visibility) == ("@ann@example.org ", "@eve ", "direct")


def test_an_answer_to_a_deleted_post_is_refused(mastodon, tmp_path):
    with pytest.raises(Refused, match="deleted"):
        send(connect(mastodon, tmp_path), Post("I am.", reply_to="1"))


def test_a_real_servers_mentions_are_read(mastodon, tmp_path, shared):
    recording = json.loads((shared / "data/mastodon-replies/notifications.json").read_text("utf-8"))
    page = next(exchange["body"] for exchange in recording if isinstance(exchange["body"], list))
    service = connect(mastodon, tmp_path)
    mastodon.script_reads(Answer(200, page))
    mention = service.mentions("0").mentions[-1]
    assert (mention.text, mention.opening, mention.visibility) == ("hello!", "@admin ", "public")


def test_x_does_not_reply(x, tmp_path):
    service = connect(x, tmp_path)
    assert not service.can_reply
    with pytest.raises(NeedsOwner, match="approve"):
        service.mentions("")

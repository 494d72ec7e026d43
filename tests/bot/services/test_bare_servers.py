"""Servers that offer the least: few calls, few fields, no paging, no keys, and dates that say nothing."""

import html

import pytest

from bots import HOUR, stage_fixture  # noqa: F401
from servers import Answer, Fault

MISSING = Answer(404, b"<html>Not found</html>")
DATES = [{}, {"created_at": "2020-01-01T00:00:00.000Z"}]


def strip(server, date, otherwise=MISSING):
    """Leave the server only who-am-I, posting and one list of all its posts."""
    whole = server.route

    def route(request):
        newest_first = server.posts[::-1]
        if request.path.endswith("verify_credentials"):
            return Answer(200, {"id": 7})
        if request.path == "/2/users/me":
            return Answer(200, {"data": {"id": "7"}})
        if request.method == "POST" and server.name == "mastodon":
            return Answer(200, {"id": server.store(request.params["status"]).id})
        if request.path == "/api/v1/accounts/7/statuses":
            return Answer(200, [{"id": p.id, "content": html.escape(p.text), **date} for p in newest_first])
        if request.path == "/2/users/7/tweets":
            return Answer(200, {"data": [{"id": p.id, "text": p.text, **date} for p in newest_first]})
        needed = request.method == "POST" or request.path.endswith("getRecord")
        return whole(request) if needed else otherwise

    server.route = route
    return server


@pytest.mark.parametrize("date", DATES)
@pytest.mark.parametrize("earlier", [0, 25])
def test_every_post_arrives_once(stage, server, date, earlier):
    for number in range(earlier):
        server.store(f"Earlier {number}.")
    strip(server, date).script(Fault.STORED_THEN_504, Fault.DROPPED, Fault.NONE, Fault.STORED_THEN_DROPPED)
    stage.set_up(server).run(2.5 * HOUR)
    assert stage.states(server.name) == ["sent"] * 3
    assert len(set(server.texts)) == len(server.texts) == earlier + 3


@pytest.mark.parametrize(
    "otherwise", [Answer(200, b"<html>Home</html>"), Answer(200, []), Answer(401, {}), Answer(403, {})]
)
def test_a_server_that_will_not_describe_itself_is_still_posted_to(stage, mastodon, otherwise):
    stage.set_up(strip(mastodon, {}, otherwise)).run()
    assert stage.states() == ["sent"]


def test_a_refusal_without_json_does_not_block_the_queue(stage, mastodon):
    mastodon.script(Answer(422, b"Unprocessable"))
    stage.set_up(mastodon).run(HOUR + 1)
    assert stage.states() == ["refused", "sent"]

import pytest

from pages import TOKEN, nodes
from servers import Fault

PAGES = ["/", "/queue", "/status"]


def test_the_token_opens_a_page_and_leaves_no_cookie(client):
    fresh = client.application.test_client()
    answer = fresh.get(f"/queue?token={TOKEN}")
    assert answer.status_code == 200 and "Set-Cookie" not in answer.headers
    assert fresh.get("/queue").status_code == 403


@pytest.mark.parametrize("path", [*PAGES, "/models", "/health", "/?token=", "/?token=ž", "/nowhere"])
def test_nothing_is_shown_without_the_token(client, path):
    answer = client.application.test_client().get(path)
    assert answer.status_code == 403
    assert "Open the whole address" in answer.text and not nodes(answer.text, "nav, form")


def test_nothing_is_queued_without_the_token(client, stage):
    assert client.application.test_client().post("/queue", data={"text": "Amen."}).status_code == 403
    assert stage.queue.everything() == []


@pytest.mark.parametrize(
    "host", ["example.com", "localhost.example.com", "127.0.0.1.example.com:80", "localhost:1@example.com"]
)
def test_a_foreign_host_name_is_refused_even_with_the_token(client, host):
    answer = client.get(f"/?token={TOKEN}", headers={"Host": host})
    assert answer.status_code == 403


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:2222", "[::1]:9000"])
def test_a_tunnel_may_end_on_any_port(client, host):
    origin = f"http://{host}"
    assert client.get(f"/?token={TOKEN}", base_url=origin).status_code == 200
    answer = client.post("/queue", base_url=origin, data={"text": "Amen."}, headers={"Origin": origin})
    assert "Post 1 is queued" in answer.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "http://localhost.example.com"},
        {"Origin": "null"},
        {"Referer": "https://example.com/http://localhost/"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_cross_site_request_changes_nothing(client, stage, headers):
    assert client.post("/queue", data={"text": "Amen."}, headers=headers).status_code == 403
    assert stage.queue.everything() == []


@pytest.mark.parametrize(("purpose", "status"), [("document", 200), ("iframe", 403), ("script", 403)])
def test_another_site_may_only_link_here(client, purpose, status):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": purpose}
    assert client.get("/queue", headers=headers).status_code == status


def test_a_large_request_is_refused_in_words(client):
    answer = client.post("/queue", data={"text": "a" * 300_000})
    assert (answer.status_code, answer.text) == (413, "That request is over 256 KB. Send a shorter text.\n")


@pytest.mark.parametrize("path", PAGES)
def test_pages_hold_no_secret_and_load_only_their_own_files(client, stage, mastodon, path):
    stage.queue.add("Amen.")
    mastodon.script(Fault.UNAUTHORISED)
    stage.run(60)
    answer = client.get(path)
    assert mastodon.credentials["mastodon_token"] not in answer.text and TOKEN not in answer.text
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert "unsafe" not in answer.headers["Content-Security-Policy"]
    for node in nodes(answer.text, "script, link, img"):
        address = node.attributes.get("src") or node.attributes["href"]
        with client.get(address) as loaded:
            assert address.startswith("/") and loaded.status_code == 200

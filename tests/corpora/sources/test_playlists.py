"""`corpus playlist`, through the real client libraries."""

import json
import sqlite3
import sys
import time
import webbrowser
from contextlib import closing

import pytest
import spotipy
from lyricsgenius.api.base import Sender

from corpus_files import learnt
from rhapsode_corpora import sources
from servers.base import Answer, Server


def track(name):
    return {
        "id": name,
        "type": "track",
        "name": name,
        "artists": [{"name": "The Wrens"}],
        "album": {"name": "Tea"},
    }


class Music(Server):
    """Spotify and Genius."""

    closed = ""

    def route(self, request):
        playlists = [{"id": name, "name": name, "owner": {"id": name}} for name in ("mine", "theirs")]
        first = [{"item": track("Rain - 2011 Remaster")}, {"item": None}, {"item": track("Unknown")}]
        pages = {
            "/me": {"id": "mine"},
            "/me/playlists": {"items": playlists, "next": None},
            "/playlists/mine/items": {"items": first, "next": f"{self.url}/more"},
            "/more": {"items": [{"track": track("Sun")}], "next": None},
            "/search": {"response": {"hits": [self.hit("Sun"), self.hit("Rain")]}},
            "/Rain": b'<div data-lyrics-container="true">[Chorus]<br>Rain, rain<br>go away</div>',
            "/Sun": b'<div data-lyrics-container="true">Shine on</div>',
        }
        return Answer(429, b"Slow down") if request.path == self.closed else Answer(body=pages[request.path])

    def hit(self, title):
        song = {"title": title, "url": f"https://genius.com/{title}", "primary_artist": {"name": "The Wrens"}}
        return {"result": song}


@pytest.fixture
def music(monkeypatch, tmp_path):
    for key in ("SPOTIPY_CLIENT_ID", "SPOTIPY_CLIENT_SECRET", "GENIUS_ACCESS_TOKEN"):
        monkeypatch.setenv(key, "key")
    monkeypatch.setenv("RHAPSODE_CACHE", str(tmp_path))
    scope = "playlist-read-private playlist-read-collaborative"
    (tmp_path / "spotify-login.json").write_text(
        json.dumps({"access_token": "a", "expires_at": 2**40, "scope": scope})
    )
    with Music() as server:

        class Spotify(spotipy.Spotify):
            def __init__(self, **options):
                super().__init__(**options)
                self.prefix = f"{server.url}/"

        monkeypatch.setattr(spotipy, "Spotify", Spotify)
        for root in ("API_ROOT", "PUBLIC_API_ROOT", "WEB_ROOT"):
            monkeypatch.setattr(Sender, root, f"{server.url}/")
        monkeypatch.setattr(time, "sleep", lambda _: None)
        yield server


def test_playlists_fill_both_tables_and_resume(cli, music):
    music.closed = "/Sun"
    assert "Genius answered 429" in cli("corpus", "playlist").err
    music.closed = ""
    assert "lyrics for 2 of 3 tracks" in cli("corpus", "playlist").err
    assert [request.path for request in music.requests].count("/Rain") == 1
    assert learnt(cli("corpus", "text", "playlists.db", "--where", "artist=The Wrens")) == [
        "Rain, rain\ngo away",
        "Shine on",
    ]
    with closing(sqlite3.connect("playlists.db")) as database:
        assert database.execute("SELECT * FROM lyric_table").fetchone()[1:] == (0.25, 4, 3, 3.5, 2, 2, 2, 1.5)


def test_an_expired_login_is_made_again_without_a_browser(cli, music, monkeypatch, tmp_path):
    saved = tmp_path / "spotify-login.json"
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"expires_at": 0, "refresh_token": "old"}))
    route = music.route
    grants = {
        "refresh_token": Answer(400, {"error": "invalid_grant"}),
        "authorization_code": Answer(body={"access_token": "new", "expires_in": 3600}),
    }
    music.route = lambda asked: grants.get(asked.params.get("grant_type")) or route(asked)
    monkeypatch.setattr(spotipy.SpotifyOAuth, "OAUTH_TOKEN_URL", f"{music.url}/token")

    def no_browser():
        raise webbrowser.Error

    monkeypatch.setattr(webbrowser, "get", no_browser)
    ran = cli("corpus", "playlist", stdin="http://127.0.0.1:8898/callback?code=abc\n")
    assert ran.status == 0 and "https://accounts.spotify.com/authorize?" in ran.err
    assert json.loads(saved.read_text())["access_token"] == "new"


def test_a_forbidden_app_is_told_of_premium(cli, music):
    music.down = Answer(403, {"error": {"status": 403, "message": "Forbidden"}})
    assert "Premium" in cli("corpus", "playlist").refusal()


def test_playlist_says_what_it_lacks(cli, music, monkeypatch):
    assert "Choose from: mine." in cli("corpus", "playlist", "--playlist", "theirs").refusal()
    monkeypatch.delenv("GENIUS_ACCESS_TOKEN")
    assert "GENIUS_ACCESS_TOKEN" in cli("corpus", "playlist").refusal()
    monkeypatch.delattr(sources, "playlists")
    monkeypatch.delitem(sys.modules, "rhapsode_corpora.sources.playlists")
    monkeypatch.setitem(sys.modules, "spotipy", None)
    assert "pip install lyricsgenius spotipy" in cli("corpus", "playlist").refusal()

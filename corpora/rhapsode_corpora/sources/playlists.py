"""The tracks of the user's own Spotify playlists, and their lyrics from Genius, in two SQLite tables."""

import logging
import os
import re
import sqlite3
import sys
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import lyricsgenius
import requests
import spotipy

from rhapsode.console import say
from rhapsode.errors import CorpusError, SetupError, UsageError
from rhapsode.text.normalising import normalise
from rhapsode.text.segments import words
from rhapsode_corpora.cleaning.lyrics import clean_lyrics
from rhapsode_corpora.documents import counted
from rhapsode_corpora.files.file import printable
from rhapsode_corpora.sources.builtin import cache_folder
from rhapsode_corpora.stats import song_figures

# `lyrics` is NULL until Genius has been asked, and empty when it had none.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS track_table (
    track_id TEXT NOT NULL, playlist_id TEXT NOT NULL, track_name TEXT, artist_name TEXT, album_name TEXT,
    playlist_name TEXT, playlist_owner TEXT, lyrics TEXT, PRIMARY KEY (track_id, playlist_id)
);
CREATE TABLE IF NOT EXISTS lyric_table (
    track_id TEXT PRIMARY KEY, rep_ratio REAL, total_words_track INTEGER, unique_words_track INTEGER,
    mean_len_words_track REAL, total_lines_track INTEGER, unique_lines_track INTEGER, mean_words_line REAL,
    mean_unique_words_line REAL
);
"""
_KEYS = ("SPOTIPY_CLIENT_ID", "SPOTIPY_CLIENT_SECRET", "GENIUS_ACCESS_TOKEN")
_REDIRECT = "http://127.0.0.1:8898/callback"
_TIMEOUT_SECONDS = 30
_EDITION = re.compile(r" - .*| [(\[](?:feat|with|from|live|.*(?:remaster|version|edit|mix)).*", re.IGNORECASE)
_AGAIN = "What was fetched is saved; run the command again to go on."


def collect(path: Path, chosen: Sequence[str]) -> None:
    if missing := [key for key in _KEYS if not os.environ.get(key)]:
        raise SetupError(
            f"Set {', '.join(missing)} in the environment. docs/services.md says where to get them."
        )
    for library in ("spotipy", "lyricsgenius"):  # Their failures are reported below, in one line.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            _add_tracks(database, chosen)
            _add_lyrics(database)
            tracks, found = database.execute(
                "SELECT COUNT(DISTINCT track_id), (SELECT COUNT(*) FROM lyric_table) FROM track_table"
            ).fetchone()
    except sqlite3.Error as error:
        raise CorpusError(f"{path} cannot hold the playlists ({error}). Name another file.") from None
    say(f"{path} has lyrics for {found:,} of {counted(tracks, 'track')}. They are under copyright.")


def _spotify() -> Any:
    cache = cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    login = spotipy.SpotifyOAuth(
        redirect_uri=os.environ.get("SPOTIPY_REDIRECT_URI", _REDIRECT),
        scope="playlist-read-private playlist-read-collaborative",
        cache_handler=spotipy.CacheFileHandler(cache / "spotify-login.json"),
        requests_timeout=_TIMEOUT_SECONDS,
    )
    try:
        token = login.validate_token(login.cache_handler.get_cached_token())
    except spotipy.SpotifyOauthError as error:
        if error.error != "invalid_grant":
            raise
        say("The Spotify login has expired, as it does after six months.")
        (cache / "spotify-login.json").unlink()
        token = None
    if not token:
        _log_in(login)
    # A session of our own has no retries: spotipy's would sleep through a Retry-After of many hours.
    return spotipy.Spotify(
        auth_manager=login, requests_session=requests.Session(), requests_timeout=_TIMEOUT_SECONDS
    )


def _log_in(login: Any) -> None:
    say(f"Log in to Spotify at:\n{login.get_authorize_url()}")
    try:
        webbrowser.get()
    except webbrowser.Error:  # The browser is on another machine, so its redirect cannot reach us.
        say("It ends at a page that does not load. Paste that page's address here:")
        if not (address := sys.stdin.readline().strip()):
            raise SetupError("Spotify needs a login. Run the command in a terminal.") from None
        code = login.parse_response_code(address)
    else:
        code = login.get_auth_response()
    login.get_access_token(code, as_dict=False, check_cache=False)


def _add_tracks(database: sqlite3.Connection, chosen: Sequence[str]) -> None:
    try:
        spotify = _spotify()
        for playlist in _own_playlists(spotify, chosen):
            items = _items(spotify, spotify.playlist_items(playlist["id"], additional_types=("track",)))
            # Newer replies say "item" where older ones say "track".
            tracks = [item.get("item") or item.get("track") for item in items]
            rows = [
                _row(track, playlist)
                for track in tracks
                if track and track.get("id") and track.get("artists") and track.get("type") != "episode"
            ]
            database.executemany("INSERT OR IGNORE INTO track_table VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", rows)
            say(f"{printable(playlist['name'])}: {counted(len(rows), 'track')}")
    except spotipy.SpotifyOauthError:
        raise SetupError(
            "Spotify refused the login. Check the client's id, secret and redirect address."
        ) from None
    except spotipy.SpotifyException as error:
        premium = "The app's owner needs Premium, and you must be one of the app's users."
        raise CorpusError(
            f"Spotify answered {error.http_status}. {premium if error.http_status == 403 else _AGAIN}"
        ) from None
    except requests.RequestException:
        raise CorpusError(f"Spotify cannot be reached. {_AGAIN}") from None


def _items(spotify: Any, page: Any) -> Iterator[Any]:
    while page:
        yield from filter(None, page["items"])
        page = spotify.next(page)


def _own_playlists(spotify: Any, chosen: Sequence[str]) -> list[Any]:
    me = spotify.current_user()["id"]
    own = [found for found in _items(spotify, spotify.current_user_playlists()) if found["owner"]["id"] == me]
    for name in chosen:
        if not any(name in (playlist["id"], playlist["name"]) for playlist in own):
            names = printable(", ".join(playlist["name"] for playlist in own))
            raise UsageError(f"You have no playlist '{name}'. Choose from: {names}.")
    return [playlist for playlist in own if not chosen or {playlist["id"], playlist["name"]} & set(chosen)]


def _row(track: Any, playlist: Any) -> tuple[str, ...]:
    artist, album = track["artists"][0]["name"], (track.get("album") or {}).get("name", "")
    owner = playlist["owner"].get("display_name") or playlist["owner"]["id"]
    return track["id"], playlist["id"], track["name"], artist, album, playlist["name"], owner


def _add_lyrics(database: sqlite3.Connection) -> None:
    genius = lyricsgenius.Genius(timeout=_TIMEOUT_SECONDS)
    # The library takes an error page for a song without lyrics, which would never be asked for again.
    genius._session.hooks["response"].append(_raise_unless_missing)
    waiting = database.execute(
        "SELECT track_id, track_name, artist_name, MAX(lyrics) FROM track_table"
        " GROUP BY track_id HAVING COUNT(lyrics) < COUNT(*)"
    ).fetchall()
    for number, (track, title, artist, known) in enumerate(waiting, 1):
        lyrics = _lyrics(genius, title, artist) if known is None else known
        if lyrics:  # First, so that a stop between the two writes leaves the track waiting.
            figures = (track, *song_figures(lyrics))
            database.execute("INSERT OR REPLACE INTO lyric_table VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", figures)
        database.execute("UPDATE track_table SET lyrics = ? WHERE track_id = ?", (lyrics, track))
        say(printable(f"{number}/{len(waiting)} {artist}, {title}{'' if lyrics else ': no lyrics'}"))


class _StatusError(Exception):
    """An HTTP status. Not an HTTPError, which lyricsgenius would catch and trip over."""


def _raise_unless_missing(response: requests.Response, **_: object) -> None:
    if response.status_code >= 400 and response.status_code != 404:
        raise _StatusError(response.status_code)


def _lyrics(genius: Any, title: str, artist: str) -> str:
    title = _EDITION.sub("", title) or title
    try:
        # Not search_song, which settles for another song by the same artist.
        for hit in genius.search_songs(f"{title} {artist}")["hits"]:
            song = hit["result"]
            if _is_same(_EDITION.sub("", song["title"]), title) and _is_by(song, artist):
                return clean_lyrics(normalise(genius.lyrics(song_url=song["url"]) or ""))
    except (_StatusError, AssertionError) as error:
        status = error.args[0] if isinstance(error, _StatusError) else 404
        advice = "Check GENIUS_ACCESS_TOKEN." if status == 401 else _AGAIN
        raise CorpusError(f"Genius answered {status}. {advice}") from None
    except requests.RequestException:
        raise CorpusError(f"Genius cannot be reached. {_AGAIN}") from None
    return ""


def _is_same(one: str, other: str) -> bool:
    return _words(one) == _words(other)


def _is_by(song: Any, artist: str) -> bool:
    """Genius names a duo as one artist, where Spotify lists two."""
    return set(_words(artist)) <= set(_words(song["primary_artist"]["name"]))


def _words(name: str) -> list[str]:
    return words(normalise(name))

"""Times the reading of 60,000 songs and of 200,000 tweets, each in a process of its own.

python benchmarks/reading.py
"""

import csv
import json
import random
import tempfile
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measuring import Cost, run

SONGS, TWEETS = 60_000, 200_000
SYLLABLES = ("la", "mor", "ex", "ti", "sun", "ver", "o", "night", "be", "ray", "dow", "in")


def line(rng: random.Random, words: int) -> str:
    return " ".join("".join(rng.choices(SYLLABLES, k=rng.randint(1, 2))) for _ in range(words)).capitalize()


def write_songs(path: Path, songs: int, rng: random.Random) -> None:
    """In the layout of the usual lyrics table, with tags and repeat marks to clean."""
    lines = [line(rng, 7) for _ in range(20_000)]
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["artist", "song", "link", "text"])
        for number in range(songs):
            stanzas = ["  \n".join(rng.choices(lines, k=6)) for _ in range(5)]
            text = "[Verse]  \n" + "  \n  \n".join(stanzas) + " (x2)  \n"
            table.writerow([f"Artist {number % 600}", line(rng, 3), f"/a/{number}", text])


def tweet(number: int, rng: random.Random) -> dict[str, object]:
    """With the fields, and so the bulk, of a real one."""
    id_, moment = str(10**18 + number), datetime(2012, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * number)
    mention = {"name": "A", "screen_name": "someone", "indices": ["0", "8"], "id_str": "12", "id": "12"}
    edits = {"editTweetIds": [id_], "editableUntil": moment.isoformat(), "editsRemaining": "5"}
    return {
        "edit_info": {"initial": edits | {"isEditEligible": False}},
        "retweeted": False,
        "source": '<a href="https://mobile.example/download" rel="nofollow">A client for phones</a>',
        "entities": {"hashtags": [], "symbols": [], "user_mentions": [mention], "urls": []},
        "display_text_range": ["0", "100"],
        "favorite_count": "0",
        "id_str": id_,
        "truncated": False,
        "retweet_count": "0",
        "id": id_,
        "created_at": moment.strftime("%a %b %d %H:%M:%S +0000 %Y"),
        "favorited": False,
        "full_text": f"@someone {line(rng, 16)} &amp; 🐴 https://t.co/{number}",
        "lang": "en",
    }


def write_tweets(path: Path, tweets: int, rng: random.Random) -> None:
    """As one part, which is harder on memory than the several that X would write."""
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("data/tweets.js", "w") as file,
    ):
        file.write(b"window.YTD.tweets.part0 = [")
        for number in range(tweets):
            item = json.dumps({"tweet": tweet(number, rng)}, indent=2, ensure_ascii=False)
            file.write(f"{',' if number else ''}\n{item}".encode())
        file.write(b"\n]")


def measure(path: Path) -> Cost:
    return run("rhapsode", "corpus", "text", path)


def main() -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        songs, tweets = Path(folder, "songs.csv"), Path(folder, "archive.zip")
        write_songs(songs, SONGS, rng)
        print(f"{SONGS:,} songs, {songs.stat().st_size / 1e6:.0f} MB: {measure(songs)}")
        write_tweets(tweets, TWEETS, rng)
        with zipfile.ZipFile(tweets) as archive:
            size = archive.infolist()[0].file_size
        print(f"{TWEETS:,} tweets, {size / 1e6:.0f} MB unpacked: {measure(tweets)}")


if __name__ == "__main__":
    main()

"""`corpus stats` and `corpus grid`."""

import json
import re

import pytest
from PIL import Image

from corpus_files import write


@pytest.fixture
def corpus(cli, tmp_path):
    def run(command, files, *arguments, **more):
        write(tmp_path, files)
        return cli("corpus", command, *(arguments or files), **more)

    return run


SONGS = {"a.csv": 'artist,song,text\nWren,Rain,"La la, low\nLa la low\n\nhigh"\nWren,Sun,Shine\nLark,Up,Up\n'}


def test_stats_gives_the_figures_of_each_song(corpus):
    found = json.loads(corpus("stats", SONGS, "a.csv", "--json").out)
    assert (found["documents"], found["words"], found["authors"]) == (3, 9, {"Wren": 2, "Lark": 1})
    assert found["alphabet"] == "\n ,LSUaeghilnopw"
    assert list(found["per_document"][0].values()) == [
        1,
        "Rain",
        "Wren",
        4 / 7,
        7,
        3,
        18 / 7,
        3,
        2,
        7 / 3,
        5 / 3,
    ]
    assert re.search(r"Wren +2\n.*1\. Rain +0\.57 +7 ", corpus("stats", SONGS).out, re.S)


def cells(path, words):
    picture = Image.open(path).resize((words, words), Image.Resampling.NEAREST)
    return ["".join(".#"[not picture.getpixel((x, y))] for x in range(words)) for y in range(words)]


def test_grid_draws_a_document_or_a_piped_sample(corpus):
    assert corpus("grid", SONGS, "a.csv", "--document", "rain", "--words", "3").status == 0
    assert cells("grid.png", 3) == ["##.", "##.", "..#"]
    assert corpus("grid", {}, "-", "-o", "b.png", stdin="Go, team, GO!\0more\0").status == 0
    assert cells("b.png", 3) == ["#.#", ".#.", "#.#"]
    assert "1 to 3" in corpus("grid", SONGS, "a.csv", "--document", "4").refusal()
    assert "not a PNG" in corpus("grid", SONGS, "a.csv", "-o", "a.csv").refusal()

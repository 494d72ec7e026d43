import json
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rhapsode_bot.lengths import BLUESKY, MASTODON, X, append_suffix, mastodon, plain
from rhapsode_bot.lengths.entities import cashtags, hashtags, links, mentions, x_links

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
FAMILY = "👨‍👩‍👧‍👦"
PIECES = [
    "a",
    "ž",
    "e\u0301",
    "山",
    "…",
    FAMILY,
    "🇨🇿",
    ".",
    "it",
    "https://",
    "a.co",
    "/",
    "@",
    "#",
    " ",
    "\n",
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=30)


def found(find, text):
    return [text[start:end] for start, end in find(text)]


def conformance_cases(path, section):
    """The file's double-quoted strings are Python's too, so it takes no YAML parser."""
    block = re.split(r"\n  \w+:\n", path.read_text(encoding="utf-8").split(f"  {section}:\n")[1])[0]
    pattern = r'text: "(.*)"\n\s+expected:\n\s+weightedLength: (\d+)\n\s+valid: (\w+)'
    for text, weight, valid in re.findall(pattern, block):
        yield (
            text.encode("latin-1", "backslashreplace").decode("unicode_escape"),
            int(weight),
            valid == "true",
        )


@pytest.mark.parametrize(
    ("section", "count"),
    [("WeightedTweetsWithDiscountedEmojiCounterTest", 22), ("UnicodeDirectionalMarkerCounterTest", 2)],
)
def test_x_agrees_with_its_conformance_cases(shared, section, count):
    cases = list(conformance_cases(shared / "data/twitter-text/validate.yml", section))
    assert len(cases) == count
    for text, weight, valid in cases:
        assert (X.measure(text), X.fits(text)) == (weight, valid), text[:80]


def test_x_agrees_with_its_own_library(shared):
    for probe in json.loads((shared / "data/twitter-text/probes.json").read_text(encoding="utf-8")):
        text = probe["text"]
        assert (X.measure(text), X.fits(text)) == (probe["weightedLength"], probe["valid"]), text
        assert found(x_links, text) == probe["urls"]
        assert [tag[1:] for tag in found(hashtags, text)] == probe["hashtags"]
        assert [tag[1:] for tag in found(cashtags, text)] == probe["cashtags"]
        if text != "@bob@example.com":  # Which pings on Mastodon.
            assert [name[1:] for name in found(mentions, text)] == probe["mentions"]


@pytest.mark.parametrize(
    ("limit", "text", "size"),
    [
        (X, "あ" * 193, 386),
        (X, f"{FAMILY}…", 4),
        (X, "the end.it was", 31),
        (X, "see https://example.com/a/very/long/path/indeed?q=1.", 28),
        (MASTODON, f"{FAMILY}e\u0301山", 3),
        (MASTODON, "see https://example.com/a/very/long/path/indeed", 27),
        (MASTODON, "the end.it was", 14),
        (MASTODON, "@bob@example.com hi", 7),
        (mastodon(5000, code_points=True), f"{FAMILY} https://example.com/a/very/long/path", 44),
        (BLUESKY, f"{FAMILY} https://example.com/a/very/long/path", 38),
        (plain(10), "žába", 4),
    ],
)
def test_each_service_counts_in_its_own_way(limit, text, size):
    assert limit.measure(text) == size


def test_bluesky_also_limits_bytes():
    assert BLUESKY.fits(FAMILY * 120)
    assert not BLUESKY.fits(FAMILY * 121)


def test_a_warning_and_a_suffix_take_room():
    assert MASTODON.reserving(content_warning="w" * 10).fits("a" * 490)
    assert not MASTODON.reserving(content_warning="w" * 10).fits("a" * 495)
    assert X.reserving("#bot").fits("a" * 275)
    assert not X.reserving("#bot").fits("a" * 276)
    assert [append_suffix("Hi.", suffix) for suffix in ("", "#bot", "\n#bot")] == [
        "Hi.",
        "Hi. #bot",
        "Hi.\n#bot",
    ]


@seeded
@given(texts, texts)
def test_counts_add_up_across_a_line_break(left, right):
    for limit in (X, MASTODON, BLUESKY):
        assert limit.measure(f"{left} \n{right}") == limit.measure(f"{left} ") + 1 + limit.measure(right)


@seeded
@given(texts)
def test_counts_keep_their_bounds(text):
    composed = unicodedata.normalize("NFC", text)
    assert X.measure(text) == X.measure(composed)
    assert BLUESKY.measure(text) <= len(text)
    if not links(composed):
        assert X.measure(text) <= 2 * len(composed)


@seeded
@given(texts)
def test_spans_are_in_order_and_inside_the_text(text):
    for find in (links, mentions, hashtags, cashtags):
        edges = [0, *(edge for span in find(text) for edge in span), len(text)]
        assert edges == sorted(edges)

"""What goes from posts, and from every other kind of text."""

import json

import pytest

from corpus_files import learnt, script, tweet, write
from digits import NO_PHONE_NUMBERS
from rhapsode.text import secrets
from rhapsode_corpora import ReadOptions, read

LINK = "https://a.example/1"
POSTS = [
    # A mention or a link that the sentence does not need
    ("Fine tea. (via @ann)\nHot, too. cc @bo, @cy", "Fine tea.\nHot, too."),
    (f"Fine tea. Read more: {LINK}", "Fine tea."),
    (f"I could not love it more {LINK}", "I could not love it more"),
    ("@ann @bo_b Quite so, @cy. https://t.co/abc", "Quite so."),
    ("@ann is that so?", "is that so?"),
    (".@ann Thanks for this (https://a.example/x_(y)) :)", "Thanks for this :)"),
    (f"Good tea 🎉 More here: {LINK} #tea", "Good tea 🎉 #tea"),
    (f"good tea More here: {LINK}", "good tea"),
    (f"Good tea.\n\nNew blog post: {LINK}", "Good tea."),
    (f"I love this Photo: {LINK}", "I love this Photo"),
    (f"Good tea #tea @ann {LINK}", "Good tea #tea"),
    (f"My tea: {LINK} It is hot.", "My tea. It is hot."),
    *(
        (f"Good tea{mark} {LINK}", "Good tea")
        for mark in (":", " -", " –", "—", " |", " -->", ",", " - via @ann")
    ),
    (f"Good tea :-/ {LINK}", "Good tea :-/"),
    (f"{LINK} - Good tea", "Good tea"),
    ("Good tea -", "Good tea"),
    ("Tea is ready @ann@a.example", "Tea is ready"),
    ("I love @ann", ""),
    # One that it needs
    *(
        (f"Tea. {broken} Toast.", "Tea. Toast.")
        for broken in (
            "I had lunch with @ann and @bo.",
            "It was @ann's idea!",
            "@ann made it.",
            "Dr. Wren told @ann so.",
            f"It is at {LINK}.",
            f"I read {LINK} twice.",
            "Write to me@a.example, please.",
            "Ring 020 7946 0958!",
        )
    ),
    *((gone, "") for gone in ("@ann is wise.", "@ann and I ate.", ".@ann explains tea", f"It is at {LINK}")),
    # Other people's posts
    *(
        (quoted, "")
        for quoted in (
            "“@ann: Soup is a “drink”.\nReally.”",
            '"@ann: Soup is cut sho',
            "MT @ann: Soup.",
            "rt @ann Soup.",
            "“Soup is a drink.” — @ann",
        )
    ),
    *((f"So true {mark}@ann: Soup. Toast.", "So true") for mark in ("RT ", "- RT ", "RT", "QT ", "RT: ")),
    ("“@ann: Soup is a drink.” It is not!", "It is not!"),
    ("Modern ART, @ann.", "Modern ART."),
    # Markup
    (":blobcat: Tea :blob_fox::cup2: at 10:30:15 :) in std::io::Read", "Tea at 10:30:15 :) in std::io::Read"),
    ("a &amp;lt; b &gt; c &#8217; R&D&copy &tea;", "a < b > c ’ R&D&copy &tea;"),
    ("$[x2 $[fg.color=f00 Hot] tea] <small>and <i>toast</i></small> $[ruby 茶 ちゃ]", "Hot tea and toast 茶"),
    (
        f"**Hot** ~~cold~~ [tea]({LINK}), f**k, 2**3**4, x[1], <small>",
        "Hot cold tea, f**k, 2**3**4, x[1], <small>",
    ),
    *((f"Good tea{end}", "Good tea") for end in (" (1/3)", " 2/", " 2/n", "\n\n🧵 1/3", "\n3/3", " [2/?]")),
    *((f"{start} Good tea.", "Good tea.") for start in ("1/", "@ann 2/7", "🧵 (1/n)", "3/x:")),
    (f"Good tea. 1/3 #tea {LINK}", "Good tea. #tea"),
    ("Good tea #tea 4/5", "Good tea #tea"),
    *(
        (kept, kept)
        for kept in (
            "On 2024-01-15 10:30, in 1999-2003, 1,000,000,000 got 3.14159265358.",
            "1/2 cup, 3/4 full, 24/7",
            "See you on 5/6",
            "Never forget. 9/11",
            "24/7 Support is a myth",
            "50/50",
            "Start@home now, smart@work, see you@10.30, npm i react@18.2.0",
            *NO_PHONE_NUMBERS,
        )
    ),
]


@pytest.mark.parametrize(("written", "clean"), POSTS)
def test_a_post_is_left_with_its_authors_own_whole_sentences(tmp_path, written, clean):
    write(tmp_path, {"tweets.js": script("tweets", [tweet(1, "First."), tweet(2, written)])})
    assert read([tmp_path]).texts[1:] == ([clean] if clean else [])


@pytest.mark.parametrize("kind", ["prose", "verse", "lyrics", "posts"])
@pytest.mark.parametrize(
    "sentence",
    [
        "My key is " + "sk-" + "Zq3xT9vLm2Kd8RwY5bNc7HfJ4pGs6A.",
        "The password: hunter2tea.",
        "Pay with 4111 1111 1111 1111.",
        "It is on bit.ly/3abcDE now.",
        "I told @ann so.",
    ],
)
def test_no_kind_of_text_keeps_a_secret_a_link_or_a_mention(tmp_path, kind, sentence):
    write(tmp_path, {"a.json": json.dumps([{"text": f"Tea &amp; toast.\n{sentence} Jam.\nEggs."}])})
    (text,) = read([tmp_path], ReadOptions(kind=kind)).texts
    assert text == "Tea & toast.\nJam.\nEggs."
    assert not secrets.find(text)


def test_prose_loses_its_footnote_marks_and_a_quoted_post_only_to_the_end_of_its_line(tmp_path):
    write(tmp_path, {"a.txt": "Tea[12] is hot. [3][citation needed] In [1850] too.\nRT @ann: Soup.\nToast."})
    assert read([tmp_path]).texts == ["Tea is hot. In [1850] too.\nToast."]


def test_exclude_leaves_out_the_documents_that_hold_a_whole_word(cli, tmp_path):
    posts = ["ANN's tea", "@ann_b Hello", "Annual tea", "At Big\nFirm", "A big cat", "田中さんと", "Žofie"]
    write(tmp_path, {"a.json": json.dumps([{"post": post} for post in posts])})
    ran = cli("corpus", "text", "a.json", "--exclude", "Ann", "big firm", "田中", "--exclude", "žofie")
    assert learnt(ran) == ["Annual tea", "A big cat"]
    assert "--exclude: 5" in ran.err
    assert "Warning" not in ran.err
    assert "before --exclude" in cli("corpus", "text", "--exclude", "Ann", "a.json").refusal()
    assert "empty" in cli("corpus", "text", "a.json", "--exclude", "").refusal()


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"in/a.csv": "id,tweet\n1,Tea.\n2,RT @a: b\n3,RT @a: c"}, "most of in was left out (about 67%)"),
        ({"in/a.csv": "id,tweet\n1,Tea.\n2,I told @ann so at length."}, "most of in was left out"),
        ({"in/a.csv": "id,tweet\n1,Tea.\n2,Tea.\n3,Tea.\n4,RT @a: b"}, None),
        ({"in/a.txt": ""}, "nothing of in was kept"),
    ],
)
def test_a_source_that_is_mostly_left_out_gets_a_warning(cli, tmp_path, files, warning):
    write(tmp_path, files | {"other.txt": "A wet day. " * 100})
    ran = cli("corpus", "text", "other.txt", "in")
    assert warning in ran.err.splitlines()[-1] if warning else "Warning" not in ran.err

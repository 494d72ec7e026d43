import pytest

from rhapsode.text.contacts import LINK, without_servers
from rhapsode.text.markup import TooDeep, page_text, post_text
from rhapsode.text.smileys import SMILEY, without_smileys


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See https://example.org/a_(b), then", ["https://example.org/a_(b)"]),
        ("(at www.example.org).", ["www.example.org"]),
        ("lookhttps://t.co/x pic.twitter.com/y", ["https://t.co/x", "pic.twitter.com/y"]),
        (
            "gemini://example.org/a. Or mailto:a@example.org!",
            ["gemini://example.org/a", "mailto:a@example.org"],
        ),
        ("awww.so sweet, and/or mailto: nobody", []),
    ],
)
def test_a_link_ends_before_the_sentences_punctuation(text, links):
    assert LINK.findall(text) == links


def test_a_mention_loses_its_server_only_where_mastodon_sees_one():
    assert without_servers("@ann@example.org, @bob.") == "@ann, @bob."
    for text in ("example.org/@ann@example.org", "é@ann@example.org", "ann@example.org"):
        assert without_servers(text) == text


@pytest.mark.parametrize("smiley", [":)", ";-(", ":D", ":-p", "X-D", "8-)", "xD", "<3", "^_^"])
def test_smileys_are_found(smiley):
    assert SMILEY.findall(f"so it goes {smiley}") == [smiley]


@pytest.mark.parametrize("line", ["(he said:) go", "an x-ray at 8:30", "2<3", "B-O-Y B-D-P", "Note:Do"])
def test_what_only_looks_like_a_smiley_stays(line):
    assert without_smileys(line) == line


def test_a_post_keeps_its_references_unless_they_are_replaced():
    mention = '<a class="mention">@<span>ann</span></a>'
    html = f'<p>{mention} one<br>two &amp;</p><p><a class="mention hashtag">#x</a></p>'
    assert post_text(html) == "@ann one\ntwo &\n\n#x"
    assert post_text(html, "_") == "_ one\ntwo &\n\n#x"


def test_html_that_nests_too_deep_is_refused():
    with pytest.raises(TooDeep):
        page_text("<div>" * 1000, "a.html")

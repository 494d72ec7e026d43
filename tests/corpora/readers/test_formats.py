"""Bluesky's export, EPUB books and subtitles."""

import pytest

from corpus_files import car, epub, learnt, skeet, write, zipped


@pytest.fixture
def text(cli, tmp_path):
    def run(files, *arguments):
        write(tmp_path, files)
        return cli("corpus", "text", *(arguments or files))

    return run


def facet(kind, start, end):
    features = [{"$type": f"app.bsky.richtext.facet#{kind}"}]
    return {"index": {"byteStart": start, "byteEnd": end}, "features": features}


def test_a_bluesky_export_gives_the_posts_that_still_stand(text):
    facets = [facet("link", 15, 21), facet("mention", 0, 4), facet("tag", 22, 26)]
    records = [
        skeet("@ann Kůň ran a.b... #tea", 2, facets=facets),
        skeet("First."),
        skeet("SECRET", labels={"values": [{"val": "nudity"}]}),
        {"$type": "app.bsky.actor.profile", "text": "SECRET"},
        {"$type": "app.bsky.feed.repost"},
    ]
    ran = text({"repo": car(records, deleted=[skeet("SECRET deleted")])})
    assert learnt(ran) == ["First.", "Kůň ran #tea"]
    assert "deleted posts: 1" in ran.err
    assert learnt(text({}, "repo", "--until", "2024-03-01")) == ["First."]
    assert "Download it again" in text({"repo.car": car(records)[:-9]}).refusal()


BOOK = epub(
    {
        "cover": "<p>NO cover</p>",
        "z": '<h1>One</h1><p>Tea<a epub:type="noteref">1</a> is<a id="p2"/> '
        '<span epub:type="pagebreak">2</span>hot.</p><aside epub:type="footnote">NO note</aside>',
        "a": '<h1>Two</h1><p><ruby>茶<rt>NO</rt></ruby><sup><a href="#n">2</a></sup><br/>Toast.</p>',
        "m": "<p>*** END OF THE PROJECT GUTENBERG EBOOK TEA ***</p><p>NO licence</p>",
    },
    '<guide><reference type="cover" href="text/cover%20.xhtml"/></guide>',
) | {"a/toc.ncx": "<ncx>NO contents</ncx>", "a/notes.txt": "NO stray file"}


@pytest.mark.parametrize(
    "files",
    [
        {"in": zipped(BOOK)},
        {"in/a.epub": zipped(BOOK)},
        {f"in/a.epub/{name}": content for name, content in BOOK.items()},
    ],
    ids=["renamed", "in a folder", "unpacked"],
)
def test_an_epub_gives_its_chapters_in_reading_order(text, files):
    assert learnt(text(files, "in")) == ["One\n\nTea is hot.\n\nTwo\n\n茶\nToast."]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"META-INF/encryption.xml": '<e><CipherReference URI="a/text/z%20.xhtml"/></e>'}, "DRM"),
        ({"META-INF/container.xml": "<container/>"}, "no list of its chapters"),
        ({"a/b.opf": "<a>" * 200}, "nests XML"),
        ({"a/text/z .xhtml": "<div>" * 1000}, "nests HTML"),
    ],
)
def test_a_locked_or_broken_epub_is_refused(text, change, fault):
    assert fault in text({"a.epub": zipped(BOOK | change)}).refusal()


SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<font color="red">ANN: The kettle</font>
<i>sings upon</i>

2
00:00:02,100 --> 00:00:03,000
the hob. [whistles]

3
00:00:04,000 --> 00:00:05,000
- Tea &amp; toast?
- (sighs) ♪ No ♪

4
00:01:04,000 --> 00:01:05,000
Subtitles by Wren
"""
VTT = """WEBVTT
Kind: captions

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.000 align:start
<v Ann>The<00:00:01.200><c> kettle</c><00:00:01.500><c> sings</c>

NOTE not said

rolling
00:02.000 --> 00:03.000
The kettle sings
upon the hob.

00:04.000 --> 00:05.000
&gt;&gt; Tea &amp; toast?
&gt;&gt; No
"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("subtitles", [SRT, f"A film\n\n{SRT}", VTT], ids=["srt", "titled", "vtt"])
def test_subtitles_give_what_is_said(text, subtitles, encoding):
    ran = text({"film": subtitles.replace("\n", "\r\n").encode(encoding)})
    assert learnt(ran) == ["The kettle sings upon the hob.\nTea & toast?\nNo"]

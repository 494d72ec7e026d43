"""Builds archives as the services export them, from invented posts."""

import hashlib
import io
import json
import tarfile
import textwrap
import zipfile

import libipld

from rhapsode.text.normalising import DOCUMENT_BREAK

PUBLIC = "https://www.w3.org/ns/activitystreams#Public"
ME = "https://social.example/users/wren"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def learnt(ran):
    """The documents that `corpus text` printed."""
    assert ran.status == 0, ran.err
    return ran.out.removesuffix("\n").split(DOCUMENT_BREAK)


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(_bytes(content))
            archive.addfile(info, io.BytesIO(_bytes(content)))
    return packed.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_bytes(content))
    return folder


def script(name, records, part=0):
    return f"window.YTD.{name}.part{part} = {json.dumps(records, indent=2, ensure_ascii=False)}"


def tweet(number, text, when="Wed Oct 10 20:19:24 +0000 2018", **more):
    return {
        "tweet": {"id_str": str(number), "full_text": text, "created_at": when, "retweeted": False, **more}
    }


def toot(html, to=(PUBLIC,), cc=(f"{ME}/followers",), published="2024-03-01T10:00:00Z", **more):
    addressed = {"to": to, "cc": cc, "published": published}
    note = {"id": f"{ME}/{html}", "type": "Note", "attributedTo": ME, "summary": None, "content": html}
    return {"type": "Create", "actor": ME, **addressed, "object": note | addressed | more}


def outbox(*items):
    return json.dumps(
        {"@context": "https://www.w3.org/ns/activitystreams", "totalItems": 1, "orderedItems": items}
    )


def car(records, deleted=()):
    """A repository whose tree holds `records`, in a file that also carries the `deleted` ones."""

    def address(block):
        return b"\1q\x12 " + hashlib.sha256(libipld.encode_dag_cbor(block)).digest()

    def section(data):
        size = len(data)
        return (bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])) + data

    leaf = {"l": None, "e": [{"v": address(record), "t": None} for record in records[1:]]}
    tree = {"l": address(leaf), "e": [{"v": address(records[0]), "t": None}]}
    commit = {"did": "did:web:wren.example", "data": address(tree)}
    blocks = [
        address(block) + libipld.encode_dag_cbor(block) for block in (commit, tree, leaf, *records, *deleted)
    ]
    return b"".join(
        map(section, [libipld.encode_dag_cbor({"roots": [address(commit)], "version": 1}), *blocks])
    )


def skeet(text, day=1, **more):
    return {"$type": "app.bsky.feed.post", "text": text, "createdAt": f"2024-03-0{day}T10:00:00Z", **more}


def epub(pages, more=""):
    """The files of a book. `pages` are bodies by name, and `more` goes at the end of the package."""
    items = "".join(
        f'<item id="{name}" href="text/{name}%20.xhtml" media-type="application/xhtml+xml"/>'
        for name in sorted(pages)
    )
    items = f"<manifest>{items}</manifest>"
    spine = "".join(f'<itemref idref="{name}"/>' for name in pages)
    return {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="a/b.opf"/></container>',
        "a/b.opf": f'<package xmlns="o">{items}<spine>{spine}</spine>{more}</package>',
    } | {
        f"a/text/{name} .xhtml": f"<html><head><title/></head><body>{body}</body></html>"
        for name, body in pages.items()
    }


SENTENCE = "The editor wishes to say at some length that nothing here was altered without good cause. "
PROSE = textwrap.fill(SENTENCE * 3, 70)
KETTLE = """The kettle sings upon the hob,
The cat is on the stair;
The clock has nearly done its job,
And no one is aware."""
TOAST = """The toast is black, the tea is cold,
The morning slips away;
And I am told that I am old,
As I was yesterday."""
POEMS = f"""Produced by Some Volunteers


CONTENTS

  The Kettle                 1
  Breakfast                  2


PREFACE

{PROSE}

  A line that someone else has made,
  And one that follows it.

{PROSE}



THE KETTLE.[1]

{PROSE}

I.

{KETTLE.replace("stair;", "stair;                  2").replace("clock", "_clock_")}

[Footnote 1: An early draft [now lost] has:

  The pot is humming on the fire,
  The dog is on the mat.]

II.

  And when the water has run dry and all the house is filled with
    steam,
  We dream.[2]

LONDON, 1801.



Breakfast


{TOAST.replace("The toast", "1  THE toast")}



NOTES

{PROSE}
"""


def book(body):
    header = "The Project Gutenberg EBook\n\nTitle: Mornings\n\nAuthor: A. Wren\n\n"
    marker = "*** {} OF THIS PROJECT GUTENBERG EBOOK MORNINGS ***"
    footer = f"End of Project Gutenberg's Mornings\n\n{marker.format('END')}\n\nThe licence."
    return f"{header}{marker.format('START')}\n\n{body}\n\n{footer}".replace("\n", "\r\n")

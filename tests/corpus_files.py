"""Builds archives as the services export them, from invented posts."""

import io
import json
import tarfile
import zipfile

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

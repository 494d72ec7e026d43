"""EPUB 2 and 3, packed or not: the chapters in reading order, as one document."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import PurePath
from urllib.parse import unquote

from rhapsode.text.markup import page_text
from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import File, printable
from rhapsode_corpora.readers.xml_files import parse_xml

# As EPUB 2's guide has them.
_APPARATUS = ("cover", "toc", "title-page", "copyright-page", "index", "colophon")
_GUTENBERG_HEADER = re.compile(r"\A[\s\S]{0,30000}?\*{3} ?START OF TH\w+ PROJECT GUTENBERG[^*]*\*{3}")
_GUTENBERG_FOOTER = re.compile(
    r"(?:\*{3} ?END OF TH\w+ PROJECT GUTENBERG|End of (?:the )?Project Gutenberg)[\s\S]*"
)


def read_epub(root: PurePath, files: Mapping[PurePath, File], tally: Tally) -> Document:
    name = printable(str(root))

    def place(folder: PurePath, address: str) -> PurePath:
        return root / posixpath.normpath((folder / unquote(address.partition("#")[0])).as_posix())

    rootfile = parse_xml(files[root / "META-INF/container.xml"]).find(".//{*}rootfile")
    package_file = files.get(place(PurePath(), "" if rootfile is None else rootfile.get("full-path", "")))
    if package_file is None:
        raise Unreadable(name, "is an EPUB book with no list of its chapters", "Download it again.")
    package = parse_xml(package_file)
    folder = package_file.path.parent.relative_to(root)
    pages = {
        item.get("id"): place(folder, item.get("href", ""))
        for item in package.iterfind(".//{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    # A reference with a "#" is to a part of a page, and the rest of that page may be the text.
    apparatus = {
        place(folder, reference.get("href", ""))
        for reference in package.iterfind(".//{*}reference")
        if reference.get("type") in _APPARATUS and "#" not in reference.get("href", "")
    }
    spine = (entry.get("idref") for entry in package.iterfind(".//{*}itemref") if entry.get("linear") != "no")
    chapters = list(dict.fromkeys(pages[key] for key in spine if key in pages))
    chapters = [path for path in chapters if path not in apparatus] or chapters
    if encryption := files.get(root / "META-INF/encryption.xml"):  # Often it lists only fonts.
        locked = parse_xml(encryption).iterfind(".//{*}CipherReference")
        if {place(PurePath(), each.get("URI", "")) for each in locked} & set(chapters):
            raise Unreadable(name, "is an EPUB book locked by DRM", "Give a copy that was sold without it.")
    texts = []
    for path in chapters:
        if path in files:
            texts.append(page_text(files[path].text(), str(files[path])))
        else:
            tally.note_damage(name, printable(path.name), "as missing", 0)
    text = _GUTENBERG_FOOTER.sub("", _GUTENBERG_HEADER.sub("", "\n\n".join(texts)))
    return Document(text, "prose", package.findtext(".//{*}creator", ""), package.findtext(".//{*}title", ""))

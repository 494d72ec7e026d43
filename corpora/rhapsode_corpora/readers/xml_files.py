"""Parses XML within the limits."""

import io
from typing import TYPE_CHECKING

from rhapsode.errors import CorpusError
from rhapsode_corpora.documents import Unreadable
from rhapsode_corpora.files.file import File

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_XML_DEPTH = 100


def parse_xml(file: File) -> "Element":
    from defusedxml import DefusedXmlException, ElementTree

    depth = 0
    try:
        for event, element in ElementTree.iterparse(io.StringIO(file.text().lstrip()), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > _XML_DEPTH:
                raise CorpusError(f"{file} nests XML past the limit of {_XML_DEPTH} deep. Get a plain copy.")
            root: Element = element  # The last to end is the root.
    except DefusedXmlException:
        raise CorpusError(
            f"{file} defines XML entities, which can inflate without end. Remove them."
        ) from None
    except ElementTree.ParseError as error:
        raise Unreadable(str(file), f"is broken XML ({error})", "Download it again.") from None
    return root

"""Reads files, folders and archives into clean documents."""

from rhapsode_corpora.documents import Corpus, Document, Kind
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.reading import read

__all__ = ["Corpus", "Document", "Kind", "ReadOptions", "read"]

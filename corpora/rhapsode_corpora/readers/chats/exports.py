"""Tells a chat by its content, and which files came with it."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

from rhapsode_corpora.documents import Document, Tally, Unreadable
from rhapsode_corpora.files.file import File
from rhapsode_corpora.options import ReadOptions
from rhapsode_corpora.readers.chats import discord, messenger, telegram, whatsapp

ChatReader = Callable[[File, ReadOptions, Tally], Iterator[Document]]


def _refuse_page(file: File, options: ReadOptions, tally: Tally) -> Iterator[Document]:
    fault = "is a private chat as a web page, in which the speakers cannot be told apart"
    raise Unreadable(str(file), fault, "Export it again as JSON, and add --speaker with your name.")


_MESSAGES = r'\{[\s\S]*?"messages"\s*:\s*\[(?>\s*\{)[\s\S]{0,2000}?'
_LAYOUTS: list[tuple[re.Pattern[str], ChatReader]] = [
    (re.compile(pattern), reader)
    for pattern, reader in (
        (r'\[\s*\{(?=[\s\S]*"Timestamp"\s*:)[^{}]{0,2000}"Contents"\s*:', discord.read_messages),
        (r'"?ID"?[,;\t]"?Timestamp"?[,;\t]"?Contents\b', discord.read_messages),
        (r'\{\s*"\d+"\s*:[^{}]*"Direct Message with ', discord.read_index),
        (
            r'\{\s*"(?:participants"\s*:\s*\[|threadName"|guild"\s*:\s*\{[^{}]*\},\s*"channel")',
            messenger.read_thread,
        ),
        (_MESSAGES + r'"(?:sender_name|senderName)"\s*:', messenger.read_thread),
        (_MESSAGES + r'"(?:from|from_id|actor|date_unixtime)"\s*:', telegram.read_json),
        (
            r'\{\s*"(?:about"\s*:\s*"[^"]*Telegram|(?:personal_information|chats|left_chats)"\s*:\s*\{)',
            telegram.read_json,
        ),
        (r'<[\s\S]*class="message (?:default clearfix|service" id)', telegram.read_page),
        (r'<[\s\S]*(?:\b_a6-g\b|\buiBoxWhite\b|\bchatlog__|class="thread")', _refuse_page),
    )
]
_SUFFIXES = (".txt", ".json", ".csv", ".html")
_ZIPPED_CHAT = re.compile(r".*whatsapp.*\.zip")
_META_THREAD = re.compile(r"message_\d+\.html")
_META_FOLDERS = re.compile(r"messages|your_\w+_activity|your_activity_across_facebook")


def reader_for(file: File) -> ChatReader | None:
    opening = file.opening
    for pattern, reader in _LAYOUTS:
        if pattern.match(opening):
            return reader
    if _META_THREAD.fullmatch(file.name):  # Its styles may fill the whole opening.
        return _refuse_page
    return whatsapp.read_log if whatsapp.is_log(file) else None


def attachments(files: list[File]) -> set[PurePath]:
    """Of a folder's files, those that came with a chat and are not its messages."""
    readers = {file.path: reader_for(file) for file in files if file.suffix in _SUFFIXES}
    folders = {
        folder
        for file in files
        if (reader := readers.get(file.path))
        for folder in _export_folders(file, reader)
    }
    return {
        file.path
        for file in files
        if not readers.get(file.path)
        and not folders.isdisjoint(file.path.parents)
        and not _ZIPPED_CHAT.fullmatch(file.name)
    }


def _export_folders(file: File, reader: ChatReader) -> list[PurePath]:
    """The folders that came with a chat. They hold what other people sent, and the owner's private data."""
    folder = file.path.parent
    if reader is whatsapp.read_log:
        is_export = file.depth or file.name == "_chat.txt" or "whatsapp" in folder.name.lower()
        return [folder] if is_export else []
    if reader is discord.read_messages:
        return [folder.parent.parent] if re.fullmatch(r"c?\d+", folder.name) else []
    if reader in (telegram.read_json, telegram.read_page):
        if folder.parent.name == "chats":
            return [folder.parent.parent]
        return [folder] if file.depth or "Export_" in folder.name else [folder / "files", folder / "contacts"]
    tops = [parent.parent for parent in file.path.parents[1:4] if _META_FOLDERS.fullmatch(parent.name)]
    return tops or [folder / "files", folder / "media"]

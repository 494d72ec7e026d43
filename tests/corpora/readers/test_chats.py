"""Of a chat, only one speaker's own words are learnt, and only on request."""

import json

import pytest

from corpus_files import learnt, write, zipped
from rhapsode_corpora import ReadOptions, read

OWN = ["Kůň sings.\nIt is: late 😀", "Thanks! Tea is up."]
TURNS = [
    ("Wren", OWN[0]),
    ("Ann Other", "OTHER words"),
    ("Wren", "Thanks, ann! Ann’s tea is cold. Tea is up."),
]


@pytest.fixture
def text(cli, tmp_path):
    def run(files, *arguments):
        write(tmp_path, files)
        return cli("corpus", "text", "in", *arguments)

    return run


def log(stamp, turns=TURNS):
    notice = f"{stamp}Messages are end-to-end encrypted.\n"
    return notice + "".join(f"{stamp}{name}: {words}\n" for name, words in turns)


def telegram(*more):
    messages = [{"type": "message", "from": name, "from_id": name, "text": words} for name, words in TURNS]
    return {"name": "Ann Other", "type": "personal_chat", "id": 1, "messages": [*messages, *more]}


def from_wren(**fields):
    return {"type": "message", "from": "Wren", "from_id": "Wren", **fields}


def telegram_page():
    def message(name, inner):
        sender = f'<div class="from_name">\n{name}\n</div>' if name else ""
        return f'<div class="message default clearfix"><div class="body">{sender}{inner}</div></div>'

    turns = [
        message(name, f'<div class="text">\n{words.replace(chr(10), "<br>")}\n</div>')
        for name, words in TURNS
    ]
    forwarded = (
        '<div class="forwarded body"><div class="from_name">Bo</div><div class="text">OTHER</div></div>'
    )
    return f'<!DOCTYPE html><div class="page_wrap">{"".join(turns)}{message("", forwarded)}</div>'


def messenger(mangle, sender="sender_name", content="content"):
    turns = [*TURNS, ("Wren", "You sent an attachment."), ("Wren", "Wren změnil motiv.")]
    messages = [
        {sender: name, content: mangle(words), "timestamp_ms": 1710234000000} for name, words in turns
    ]
    messages.append({sender: "Wren", content: "OTHER", "is_unsent": True})
    return json.dumps({"participants": [{"name": "Ann Other"}, {"name": "Wren"}], "messages": messages})


STAMPS = [
    "12/03/2024, 09:00 - ",
    "3/12/24, 9:00\u202fAM - ",
    "12/3/24, 9:00 a.\xa0m. - ",
    "12.03.24, 9:00 vorm. - ",
    "12. 03. 24 9:00 - ",
    "12.3.2024 klo 9.00 - ",
    "2024-03-12, 09 h 00 - ",
    "12/03/2024, 9:00 da manhã - ",
    "2024/3/12 上午9:00 - ",
    "2024. 3. 12. 오전 9:00 - ",
    "١٢\u200f/٣\u200f/٢٠٢٤، ٩:٠٠ ص - ",
    "Mar 12, 2014, 9:00 AM - ",
    "[12/03/2024, 09:00:00] ",
    "\u200e[3/12/24, 9:00:00\u202fPM] ",
    "[09:00, 12/03/2024] ",
    "12.03.14 09:00:00: ",
]
ANDROID = log(STAMPS[0])
SAVED = {"type": "saved_messages", "messages": [from_wren(text="OTHER note")]}
EXPORTS = {stamp: {"in": log(stamp)} for stamp in STAMPS} | {
    "windows": {"in": ANDROID.replace("\n", "\r\n").encode("utf-16")},
    "from a terminal": {"in": ANDROID.replace("\n1", "\n  \x1b[32m1")},
    "zip": {"in": zipped({"Chat mit Ann.txt": ANDROID, "essay.txt": "OTHER attachment"})},
    "unpacked": {"in/_chat.txt": log(STAMPS[-4]), "in/essay.txt": "OTHER attachment"},
    "telegram": {"in": json.dumps(telegram(from_wren(text="OTHER", forwarded_from=None)), indent=1)},
    "telegram account": {
        "in/result.json": json.dumps({"about": "On Telegram", "chats": {"list": [SAVED, telegram()]}}),
        "in/files/essay.txt": "OTHER attachment",
    },
    "telegram page": {"in": telegram_page()},
    "messenger": {
        "in/your_facebook_activity/messages/inbox/ann_1/message_1.json": messenger(
            lambda words: words.encode().decode("latin-1")
        ),
        "in/profile/notes.json": json.dumps([{"text": "OTHER"}]),
    },
    "messenger without an inbox": {
        "in/messages/ann_1/message.json": messenger(str),
        "in/profile/notes.json": json.dumps([{"text": "OTHER"}]),
    },
    "encrypted messenger": {"in": messenger(str, "senderName", "text")},
    "log table": {
        "in/log.csv": "timestamp,user,message\n" + "".join(f'1,{name},"{words}"\n' for name, words in TURNS)
    },
    "table": {"in": "sender,text\n" + "".join(f'{name},"{words}"\n' for name, words in TURNS)},
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_chat_is_refused_until_a_speaker_is_chosen(text, name):
    ran = text(EXPORTS[name])
    assert "private chat" in ran.refusal()
    assert "--speaker with your name: Wren (2), 'Ann Other' (1)." in ran.err
    assert learnt(text({}, "--speaker", "wren")) == OWN


def test_a_corpus_with_any_chat_in_it_says_so(tmp_path):
    write(tmp_path, {"a.txt": ANDROID, "diary.txt": "A wet day. " * 50})
    assert read([tmp_path], ReadOptions(speaker="Wren", kind="verse")).kind == "chat"


def test_beside_other_files_a_chat_is_skipped_and_its_speakers_listed(text):
    ran = text({"in/a.txt": ANDROID, "in/diary.txt": "A wet day."}, "--kind", "posts")
    assert learnt(ran) == ["A wet day."]
    assert "Wren (2)" in ran.err


def test_a_speaker_must_be_one_of_the_chats(text):
    assert learnt(text({"in": ANDROID}, "--speaker", "Ann")) == ["OTHER words"]
    assert "Wren (2)" in text({}, "--speaker", "Wre").refusal()
    assert "Leave it out" in text({"in": "A wet day."}, "--speaker", "Wren").refusal()


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        *(
            (notice, None)
            for notice in (
                "<Media omitted>",
                "<Médias omis>",
                "\u200eimagen omitida",
                "\u200e<attached: 0001-PHOTO.jpg>",
                "You deleted this message",
                "null",
                "location: https://maps.google.com/?q=50.9,6.9",
                "POLL:\nTea?\nOPTION: Yes (2 votes)",
            )
        ),
        ("\u200eIMG-1.jpg (Datei angehängt)\nMy cat", "My cat"),
        ("Tea <This message was edited>", "Tea"),
        ("Tea \u200e<Se editó este mensaje.>", "Tea"),
        ("@\u2068Bo Peep\u2069 Tea", "Tea"),
        ("Tea\n[12/03, 09:00] Bo: OTHER pasted", "Tea"),
        ("Dej to Petrovi. Ahoj, PETR! I will. Will is late.", "Ahoj! I will."),
    ],
)
def test_what_the_app_or_another_person_wrote_goes_from_a_message(text, written, clean):
    turns = [("Wren", "First."), ("Wren", written), ("~\u202fPetr", "OTHER"), ("Will", "OTHER")]
    assert learnt(text({"in": log(STAMPS[0], turns)}, "--speaker", "Wren"))[1:] == ([clean] if clean else [])


def test_the_order_of_day_and_month_is_told_from_the_whole_chat(text):
    days = "".join(f"{day}/24, 9:00 - Wren: On {day}\n" for day in ("3/1", "3/2", "3/3"))
    assert learnt(text({"in": days}, "--speaker", "Wren", "--since", "2024-03-02")) == ["On 3/2", "On 3/3"]
    assert "12/03/2024" in text({"in": ANDROID}, "--speaker", "Wren", "--since", "2024-03-02").refusal()


def test_a_diary_with_times_is_no_chat(text):
    diary = "12/03/2024, 09:00 - Woke up.\n12/03/2024, 10:00 - Lunch: soup.\n12/03/2024, 11:00 - Slept."
    assert learnt(text({"in": diary})) == [diary]


def test_telegrams_entities_and_namesakes(text):
    parts = [{"type": "blockquote", "text": "OTHER"}, {"type": "bold", "text": "Hot"}, " tea, "]
    more = [
        from_wren(text=[*parts, {"type": "mention_name", "text": "Bo"}]),
        from_wren(from_id=2, text="OTHER"),
    ]
    assert learnt(text({"in": json.dumps(telegram(*more))}, "--speaker", "Wren")) == [*OWN, "Hot tea"]


def test_a_chat_as_metas_web_page_is_refused(text):
    assert "as JSON" in text({"in": '<html><div class="pam _a6-g">OTHER</div></html>'}).refusal()


@pytest.mark.parametrize("is_old", [True, False], ids=["csv", "json"])
def test_of_discords_package_only_messages_in_servers_are_learnt(text, is_old):
    def channel(number, about, *texts):
        rows = [{"ID": 1, "Timestamp": "2024-03-12 09:00:00", "Contents": words} for words in texts]
        table = "ID,Timestamp,Contents,Attachments\n" + "".join(
            f'1,2020-01-01,"{words}",\n' for words in texts
        )
        folder = f"messages/{number}" if is_old else f"Nachrichten/c{number}"
        messages = (
            {f"{folder}/messages.csv": table} if is_old else {f"{folder}/messages.json": json.dumps(rows)}
        )
        return messages | {f"{folder}/channel.json": json.dumps(about)}

    own = ["> OTHER quoted\n<@!12> **Tea** <:cup:34>", "I told Ann so. Go to <#56> now. Toast."]
    files = channel(1, {"type": 0 if is_old else "GUILD_TEXT"}, *own)
    files |= channel(2, {"type": 1 if is_old else "DM", "recipients": ["1"]}, "PRIVATE")
    files |= channel(3, {"type": 3 if is_old else "GROUP_DM"}, "PRIVATE")
    files |= {"messages/index.json": json.dumps({"1": None, "2": "Direct Message with ann#0"})}
    files |= {"activity/events.json": json.dumps({"text": "PRIVATE"}), "README.txt": "PRIVATE"}
    assert "me (2)" in text({"in": zipped(files)}, "--column", "Contents").refusal()
    assert learnt(text({}, "--speaker", "me")) == ["Tea", "Toast."]


def test_a_chat_that_was_pasted_into_a_text_is_not_learnt_as_prose(text):
    assert "raw archive data" in text({"in": "Our chat:\n" + json.dumps(telegram())}).refusal()


def test_telegrams_page_of_saved_messages_is_not_learnt(text):
    title = '<div class="page_header"><div class="text bold">Saved Messages</div></div>'
    pages = {"in/a.html": telegram_page().replace("Kůň", "OTHER") + title, "in/b.html": telegram_page()}
    assert learnt(text(pages, "--speaker", "Wren")) == OWN


def test_a_chat_in_a_folder_of_messages_does_not_hide_the_writing_beside_it(text):
    files = {"in/messages/message_1.json": messenger(str), "in/essays/rain.txt": "A wet day."}
    assert "A wet day." in learnt(text(files, "--speaker", "Wren"))


def test_with_a_speaker_a_source_that_is_mostly_unread_still_warns(text):
    ran = text({"in/a.txt": ANDROID, "in/essay.txt": "{\\rtf1 " + "A wet day. " * 500}, "--speaker", "Wren")
    assert "most of in was left out" in ran.err


def test_a_deleted_account_is_nobodys_name(text):
    turns = [("Wren", "I deleted my account."), ("Deleted Account", "OTHER")] * 2
    assert learnt(text({"in": log(STAMPS[0], turns)}, "--speaker", "Wren")) == ["I deleted my account."]

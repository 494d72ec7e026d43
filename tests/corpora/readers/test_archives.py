"""Only an owner's public posts are learnt, by whichever route an archive arrives."""

import gzip
import json

import pytest

from corpus_files import ME, PNG, PUBLIC, learnt, outbox, script, tarred, toot, tweet, write, zipped

MESSAGES = [{"dmConversation": {"messages": [{"messageCreate": {"text": "SECRET message"}}]}}]
DELETED = [tweet(90, "SECRET deleted", deleted_at="Thu Oct 11 20:19:24 +0000 2018")]
X = {
    "Your archive.html": "<html><body>SECRET viewer</body></html>",
    "assets/js/notes.txt": "SECRET asset",
    "data/README.txt": "SECRET read-me",
    "data/tweets.js": script("tweets", [tweet(1, "The kettle sings."), tweet(2, "RT @ann: SECRET retweet")]),
    "data/tweets-part1.js": script("tweets", [tweet(3, "The toast burns.")], 1),
    "data/deleted-tweets.js": script("deleted_tweets", DELETED),
    "data/direct-messages.js": script("direct_messages", MESSAGES),
    "data/direct_messages_media/sent.txt": "SECRET attachment",
    "data/like.js": script("like", [{"like": {"fullText": "SECRET liked"}}]),
    "data/note-tweet.js": script("note_tweet", [{"noteTweet": {"core": {"text": "SECRET orphan"}}}]),
    "data/twitter-circle-tweet.js": "window.YTD.twitter_circle_tweet.part0 = [ ]",
    "data/tweets_media/1.png": PNG,
}
MASTODON = {
    "actor.json": json.dumps({"@context": [], "type": "Person", "summary": "SECRET profile"}),
    "bookmarks.json": outbox(toot("<p>SECRET bookmark</p>")),
    "media_attachments/files/1/notes.txt": "SECRET attachment",
    "outbox.json": outbox(
        toot("<p>SECRET direct</p>", to=["https://else.example/users/ann"], cc=[]),
        toot("<p>The kettle sings.</p>"),
        toot("<p>The toast burns.</p>", to=[f"{ME}/followers"], cc=[PUBLIC]),
        toot("<p>SECRET for followers</p>", to=[f"{ME}/followers"], cc=[]),
        toot("<p>SECRET warned</p>", summary="food"),
        toot("<p>SECRET deleted</p>", id="gone"),
        {"type": "Delete", "object": {"type": "Tombstone", "id": "gone"}},
        {"type": "Announce", "to": [PUBLIC], "object": "https://else.example/1"},
        toot(""),
    ),
}
KEPT = ["The kettle sings.", "The toast burns."]
ROUTES = {
    "folder": lambda files: {f"in/{name}": content for name, content in files.items()},
    "zip": lambda files: {"in": zipped(files)},
    "tar": lambda files: {"in": tarred(files, "w")},
    "tar.gz": lambda files: {"in": tarred({f"./{name}": content for name, content in files.items()})},
    "folder in a zip": lambda files: {"in": zipped({f"a/b/{name}": text for name, text in files.items()})},
    "zip in a tar in a folder": lambda files: {"in/all.tgz": tarred({"inner.zip": zipped(files)})},
}
each_archive = pytest.mark.parametrize("archive", [X, MASTODON], ids=["x", "mastodon"])


@pytest.fixture
def text(cli, tmp_path):
    def run(files, *arguments):
        write(tmp_path, files)
        return cli("corpus", "text", *(arguments or ["."]))

    return run


@each_archive
@pytest.mark.parametrize("route", ROUTES)
def test_only_public_posts_are_learnt(text, archive, route):
    ran = text(ROUTES[route](archive), "in")
    assert sorted(learnt(ran)) == KEPT
    assert "2 documents of posts" in ran.err


@each_archive
def test_the_owners_files_beside_an_unpacked_archive_are_read_too(text, archive):
    assert sorted(learnt(text(archive | {"diary.txt": "A wet day."}))) == ["A wet day.", *KEPT]


@pytest.mark.parametrize("name", [name for name in X | MASTODON if name.endswith((".js", ".json"))])
@pytest.mark.parametrize("alias", [None, "a.txt", "a.json", "a.csv", "a.html"])
def test_no_bare_or_renamed_file_gives_up_a_secret(text, name, alias):
    if name == "bookmarks.json" and alias:
        name = "outbox.json"  # Renamed, other people's public posts are an outbox like any other.
    ran = text({alias or name: (X | MASTODON)[name]}, alias or name)
    assert "SECRET" not in ran.out + ran.err
    assert bool(ran.out) == ("tweets" in name.removeprefix("data/")[:6] or name == "outbox.json")


@pytest.mark.parametrize(
    "content",
    [
        MASTODON["outbox.json"][:200],
        "my outbox:\n" + MASTODON["outbox.json"],
        "// saved\n" + X["data/direct-messages.js"],
        X["data/tweets.js"] + X["data/deleted-tweets.js"],
        json.dumps(MESSAGES),
        json.dumps(DELETED),
        json.dumps({"messages": [{"text": "SECRET chat"}]}),
        json.dumps([{"text": "SECRET", "recipientId": "7"}]),
        json.dumps({"type": "Note", "to": [f"{ME}/followers"], "content": "SECRET"}),
        "text,visibility\nSECRET one,direct\nSECRET two,private\nSECRET three,\n",
    ],
    ids=range(10),
)
def test_damaged_or_converted_private_data_is_refused(text, content):
    ran = text({"saved.txt": content}, "saved.txt")
    assert "saved.txt" in ran.refusal()
    assert "SECRET" not in ran.out + ran.err


def test_a_folder_of_messages_is_skipped_at_any_depth(text):
    assert learnt(text({"Direct Messages/ann/may.txt": "SECRET", "diary.txt": "A wet day."})) == [
        "A wet day."
    ]


def test_media_that_packs_very_small_is_passed_over(text):
    assert learnt(text({"a.tgz": tarred({"film.mp4": bytes(30_000_000)} | MASTODON)})) == KEPT


def test_what_was_left_out_is_counted(text):
    counts = text(MASTODON).err
    for reason in (
        "direct posts",
        "followers-only posts",
        "content-warned posts",
        "deleted posts",
        "retweets",
    ):
        assert f"{reason}: 1\n" in counts


def test_an_old_tweet_js_and_an_older_csv_are_read(text):
    files = {
        "2019/tweet.js": script("tweet", [tweet(1, "Flat &amp; old.")["tweet"]]),
        "2013/tweets.csv": "tweet_id,timestamp,text\n1,2013-01-02 03:04 +0000,@a 1 &lt; 2\n2,,RT @b: no\n",
    }
    assert learnt(text(files)) == ["1 < 2", "Flat & old."]


@pytest.mark.parametrize(
    ("html", "clean"),
    [
        ("<p>one<br>two</p><p>it&#39;s &amp;lt;3</p>", "one\ntwo\n\nit's <3"),
        ('<p><span class="h-card"><a class="u-url mention">@<span>ann</span></a></span> yes</p>', "yes"),
        ('<p>It is <span class="h-card"><a>@ann</a></span>&#39;s idea. Good :blobcat:</p>', "Good"),
        ('<p>hot <a class="mention hashtag" rel="tag">#<span>tea</span></a></p>', "hot #tea"),
        ('<p>Tea: <a><span class="invisible">https://</span><span>a.example/b</span></a>.</p>', "Tea."),
        ('<p class="quote-inline">RE: <a>https://a.example/1</a></p><p>True.</p>', "True."),
    ],
)
def test_mastodon_html_becomes_the_authors_words(text, html, clean):
    assert learnt(text({"outbox.json.gz": gzip.compress(outbox(toot(html)).encode())})) == [clean]


def test_long_posts_of_one_second_each_find_their_own_note(text):
    def note(words):
        return {"noteTweet": {"createdAt": "2018-10-10T20:19:24.000Z", "core": {"text": words}}}

    posts = [tweet(1, "@ann First &amp; fore… https://t.co/a"), tweet(2, "Second th…"), tweet(3, "Third.")]
    notes = [note("SECRET, deleted"), note("Second thoughts &amp; all."), note("First & foremost, tea.")]
    files = {"tweets.js": script("tweets", posts), "note-tweet.js": script("note_tweet", notes)}
    assert learnt(text(files, "tweets.js")) == [
        "First & foremost, tea.",
        "Second thoughts & all.",
        "Third.",
    ]


def test_only_the_last_version_of_an_edited_post_is_learnt(text):
    ids = {"editTweetIds": ["1", "2"]}
    posts = [tweet(1, "Teh end.", edit_info={"initial": ids})]
    posts.append(tweet(2, "The end.", edit_info={"edit": {"editControlInitial": ids}}))
    assert learnt(text({"tweets.js": script("tweets", posts)})) == ["The end."]


YEARS = {
    "data/tweets.js": script(
        "tweets",
        [
            tweet(1, "Before.", "Sat Apr 30 12:00:00 +0000 2022"),
            tweet(2, "During.", "Tue Oct 31 23:00:00 +0000 2023"),
            tweet(3, "After.", "Thu Nov 02 12:00:00 +0000 2023"),
        ],
    )
}


@pytest.mark.parametrize("source", [".", "data/tweets.js"])
@pytest.mark.parametrize(
    "sign",
    [
        {"data/twitter-circle-tweet.js": script("twitter_circle_tweet", [tweet(9, "SECRET")])},
        {"data/twitter-circle-member.js": script("twitter_circle_member", [{"member": "7"}])},
        {"data/manifest.js": 'CONFIG = {"globalName": "YTD.twitter_circle.part0", "count": "1"}'},
    ],
)
def test_any_sign_of_a_circle_leaves_its_era_out(text, sign, source):
    ran = text(YEARS | sign, source)
    assert learnt(ran) == ["Before.", "After."]
    assert "Circle only (see --circle-era): 1" in ran.err
    assert len(learnt(text({}, source, "--circle-era"))) == 3


def test_an_empty_circle_file_is_no_sign(text):
    assert len(learnt(text(YEARS | {"data/twitter-circle.js": script("twitter_circle", [])}))) == 3


def test_since_and_until_include_their_days(text):
    assert learnt(text(YEARS, ".", "--since", "2023-10-31", "--until", "2023-10-31")) == ["During."]
    assert "outside --since and --until: 3" in text(YEARS, ".", "--since", "2030-01-01").refusal()


def test_records_that_straddle_the_reading_buffer_are_whole(text):
    posts = [f"{number} {'žluť 🐴 ' * 300}end" for number in range(600)]
    assert learnt(text({"tweets.js": script("tweets", [tweet(*post) for post in enumerate(posts)])})) == posts


@pytest.mark.parametrize(("first", "last"), [("Unprotect", "Protect"), ("Protect", "Unprotect")])
@pytest.mark.parametrize("source", [".", "data/tweets.js"])
def test_a_protected_accounts_posts_are_learnt_only_on_request(text, first, last, source):
    changes = [
        {"protectedHistory": {"protectedAt": f"2024-0{month}-01T10:00:00.000Z", "action": action}}
        for month, action in ((5, last), (2, first))
    ]
    files = X | {"data/protected-history.js": script("protected_history", changes)}
    ran = text(files, source)
    assert "--protected" in ran.refusal() if last == "Protect" else KEPT[0] in learnt(ran)
    assert KEPT[0] in learnt(text(files, source, "--protected"))


@pytest.mark.parametrize(
    "table",
    [
        "text,privacy\nSECRET,Private\nTea.,public",
        "text,type\nSECRET,direct\nTea.,haiku",
        "user,recipient,text\nann,bo,SECRET\nann,,Tea.",
        "content,visibility,summary\nSECRET,public,food\nTea.,public,",
        "text,summary\nTea.,A drink",
    ],
)
def test_private_rows_go_under_other_column_names(text, table):
    assert learnt(text({"a.csv": table})) == ["Tea."]


@pytest.mark.parametrize("name", ["credentials.py", "credentials.py.bak", "id_ed25519", "inbox.mbox"])
def test_keys_and_mail_are_never_learnt(text, name):
    files = {name: "token = 'SECRET'", "bot.yaml": "token: SECRET", "diary.txt": "A wet day."}
    assert learnt(text(files)) == ["A wet day."]
    assert "never learnt" in text(files, name).refusal()


def test_a_long_run_of_mentions_is_read_in_one_pass(text):
    assert learnt(text({"a.csv": "id,tweet\n1,Tea. " + "@a " * 20_000 + "Now."})) == ["Tea. Now."]


KEY = "-----BEGIN {0}-----\nSECRET\n-----END {0}-----\n"
MAIL = "From: Ann <ann@a.example>\nTo: wren@a.example\nSubject: Tea\n\nA SECRET letter.\n"
PRIVATE_FILES = {
    "deploy": KEY.format("OPENSSH PRIVATE KEY"),
    "backup.txt": "Bag Attributes\r\n" + KEY.format("PGP PRIVATE KEY BLOCK"),
    "putty": "PuTTY-User-Key-File-3: ssh-rsa\nSECRET",
    "netrc": "machine a.example login wren password SECRET",
    "settings.txt": "[default]\nregion = north\naws_secret_access_key = SECRET\n",
    "notes.txt": "My logins\nbank: wren / SECRET42\nmail - Tr0ub4dor&3\n",
    "browser.csv": "name,url,username,password,text\na,b,c,d,SECRET\n",
    "Inbox": "From - Mon Jan 01 10:00:00 2024\n" + MAIL,
    "1704103200.M1.host": "Received: from a.example\n\tby b.example\n" + MAIL,
    "letter.txt": MAIL,
    "ann.txt": "BEGIN:VCARD\nFN:SECRET\nEND:VCARD\n",
}


@pytest.mark.parametrize("name", PRIVATE_FILES)
def test_keys_and_mail_are_known_by_their_content(text, name):
    assert learnt(text({name: PRIVATE_FILES[name], "diary.txt": "A wet day."})) == ["A wet day."]
    assert "never learnt" in text({}, name).refusal()


@pytest.mark.parametrize(
    "words",
    [
        "From here on, at 10:30, we sail.\nAnn: Aye.",
        "Key: C major\nLa la",
        "From: Rome\nTo: Paris",
        "Covid-19",
    ],
)
def test_text_that_only_looks_private_is_read(text, words):
    assert learnt(text({"a.txt": words})) == [words]


@pytest.mark.parametrize("route", ["folder", "zip"])
@pytest.mark.parametrize("protected", [False, True])
def test_an_archive_of_before_2019_gives_its_months_of_tweets(text, route, protected):
    def month(name, *texts):
        about = {"created_at": "2012-01-02 03:04:05 +0000", "user": {"protected": protected}}
        posts = [{"id_str": words, "text": words, **about} for words in texts]
        return {f"data/js/tweets/{name}.js": f"Grailbird.data.tweets_{name} = \n {json.dumps(posts)}"}

    files = month("2012_01", KEPT[0], "RT @ann: SECRET") | month("2012_02", KEPT[1])
    files |= {"index.html": "<html>SECRET viewer", "data/js/user_details.js": "var a = 'SECRET'"}
    files |= {"tweets.csv": f"tweet_id,text\n1,{KEPT[0]}\n"}
    ran = text(ROUTES[route](files), "in", "--until", "2012-01-02")
    assert "--protected" in ran.refusal() if protected else learnt(ran) == KEPT


def status(words, visibility="public", **more):
    return {
        "visibility": visibility,
        "content": f"<p>{words}</p>",
        "text": None,
        "account": {"id": 1},
        **more,
    }


@pytest.mark.parametrize("indent", [None, 2])
def test_mastodon_archives_json_gives_only_the_owners_statuses(text, indent):
    own = [status(KEPT[0]), status("SECRET", "direct"), status("SECRET", reblog=status("x")), status(KEPT[1])]
    saved = {"account": {"note": "a" * 20_000}, "favourites": [status("SECRET")], "statuses": own}
    assert (
        learnt(text({"a.json": json.dumps(saved | {"mentions": [status("SECRET")]}, indent=indent)})) == KEPT
    )


def test_a_key_that_is_written_twice_loses_nothing(text):
    twice = MASTODON["outbox.json"].replace('"orderedItems"', '"orderedItems": [], "orderedItems"')
    assert learnt(text({"outbox.json": twice})) == KEPT


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ('{"text": "The kettle sings."}\n{"text": "SECRET cut\n{"text": "The toast burns."}\n', "line 2"),
        ('{"text" "SECRET"}\n{"text": "The kettle sings."}\n{"text": "The toast burns."}', "line 1"),
        (script("tweets", [tweet(*each) for each in enumerate([*KEPT, "SECRET"])])[:-20], "from line 18 on"),
        (outbox(*map(toot, [*KEPT, "SECRET"]))[:-20], "from line 1 on"),
    ],
    ids=range(4),
)
def test_the_sound_records_of_damaged_json_are_read(text, content, place):
    ran = text({"a.txt": content})
    assert learnt(ran) == KEPT
    assert f"broken or cut-off JSON: {place}\n" in ran.err


def test_the_limit_is_on_a_record_and_not_on_what_wraps_it(text, monkeypatch):
    monkeypatch.setattr("rhapsode_corpora.files.limits.RECORD_CHARS", 1000)
    songs = [{"text": f"Song {number}"} for number in range(200)]
    assert len(learnt(text({"a.json": json.dumps({"count": 200, "songs": songs})}))) == 200
    assert "past the limit" in text({"a.json": json.dumps([{"text": "la " * 400}])}).refusal()

import pytest

from digits import NO_PHONE_NUMBERS, PHONE_NUMBERS
from rhapsode_bot.guards import Guards
from rhapsode_bot.repeats import repeat_key


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("empty", " \n\u200b"),
        *[
            ("mentions", text)
            for text in ("Ask @anna.", "＠bob", ".@bob", "é@bob", "RT@bob", "@bob@a.example")
        ],
        *[("hashtag", text) for text in ("Sing #praise", "＃tag", "(#a1)", "#žalm")],
        ("e-mail", "Write to wren@home.example of love."),
        *[("phone", text) for text in PHONE_NUMBERS],
        ("a password", "My password is swordfish."),
        ("a card number", "Use 4111 1111 1111 1111."),
        ("a street address", "Come to 742 Evergreen Terrace."),
        ("link", "See bit.ly/3abcDE"),
        ("link", "See example dot com"),
        ("cashtag", "Buy $GOD."),
        *[
            ("link", text)
            for text in ("The end.it was", "love.you", "http://localhost", "konec.seď", "www.a.b")
        ],
        *[
            ("slur", text)
            for text in ("Those kikes.", "A SPIC came.", "k i k e", "Ti buzeranti.", "S cikánem.")
        ],
        ("people or faith", "And they slew all the Jews."),
        ("people or faith", "Muslims are vermin."),
        ("people or faith", "4. And as for the Egyptians,\n5. Ye shall destroy them."),
        ("people or faith", "I pobili všecky Židy."),
        ("people or faith", "Smrt zidum."),
        *[("abuse", text) for text in ("Go kill yourself.", "Hitler was right", "Zabij se!")],
        ("loops", "and the and the and the and"),
        ("loops", "3. And the king of the land, and the king of the land, went up."),
        ("loops", "3. The gate was shut.\n4. The gate was shut."),
        ("loops", "Row on\nRow on\nRow on\nRow on\nRow home"),
        ("loops", "Nooooooooooooooo"),
    ],
)
def test_what_is_refused(reason, text):
    assert reason in Guards().objection(text)


@pytest.mark.parametrize(
    "text",
    [
        "Japan has spices, a script and a raccoon.",
        "We are #1, at $5 @ noon: see Gen.1:1, e.g. this.",
        *NO_PHONE_NUMBERS,
        "And David smote the Philistines.",
        "The Jews kept the feast. And David slew the lion.",
        "The Germans are a bit late.",
        "I řekl jim: Řeka zahubí pole.",
        "Holy, holy, holy, is the Lord.",
        "Let it roll, let it roll\nDown to the sea\nLet it roll, let it roll\nHome to me",
        "Glory to the morning\nGlory to the morning\nGlory to the morning\nThe boat is coming home",
    ],
)
def test_what_passes(text):
    assert Guards().objection(text) is None


@pytest.mark.parametrize(
    "text",
    ["A B a d day", "BAD", "bäd", "b.a.d.", "b-ad", "ｂａｄ", "b\u200bad", "_bad_", "bad's", "Red\nherring!"],
)
def test_a_banned_word_is_seen_through_its_spelling(text):
    assert Guards(["bad", "red herring"]).objection(text) in {
        f'holds a banned word ("{word}")' for word in ("bad", "red herring")
    }


def test_banned_words_are_whole_words_unless_starred():
    guards = Guards(["spic", "Bad", "", " ", "gambl*", "坏人", "🍆", "ŽÁBA"])
    assert [guards.objection(text) for text in ("spices", "Sinbad's badge", "好人")] == [None] * 3
    assert all(guards.objection(text) for text in ("No gambling.", "他是坏人。", "so 🍆", "zaba"))


def test_a_repeat_is_seen_through_case_spacing_and_punctuation():
    earlier = {repeat_key("The gate was shut."), repeat_key("🌧")}
    guards = Guards(is_repeat=lambda text: repeat_key(text) in earlier)
    assert guards.objection("the  gate\nwas SHUT!") == guards.objection("🌧") == "repeats an earlier post"
    assert guards.objection("The gate was open.") is guards.objection("🌞") is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("No Gambling here.", 'holds a banned word ("gambling")'),
        ("so 🍆", 'holds a banned word ("🍆")'),
        ("Well, shit.", 'holds an obscenity ("shit")'),
        ("I want to kill myself.", 'speaks of violence or self-harm ("kill myself")'),
        ("And they slew the Jews.", 'joins a people or faith with violence or contempt ("jews", "slew")'),
        ("My password is swordfish.", "holds a password"),
    ],
)
def test_a_refusal_names_the_word_but_never_a_secret(text, reason):
    assert Guards(["gambl*", "🍆"]).objection(text) == reason


def test_profanity_allows_obscenity_and_nothing_else():
    guards = Guards(profanity=True)
    assert guards.objection("Well, shit.") is None
    assert all(map(guards.objection, ["Go kill yourself.", "Those kikes.", "I am going to kill you."]))


@pytest.mark.parametrize("text", ["Well, shit.", "It is suicide prevention week.", "Meet at 12 Main Street."])
def test_a_persons_own_words_are_not_judged_as_a_models_are(text):
    assert Guards().objection(text)
    assert Guards().objection_to_words(text) is None

import random

import pytest

from rhapsode.text.fingerprints import Fingerprints
from rhapsode_bot.lengths import plain
from rhapsode_bot.pruner import best_part

LONG = (
    "when the miller came down to the river at dawn he found that the wheel had stopped and the water "
    "stood still under the old stone bridge"
)
WORDS = LONG.split()
CORPUS = f"""Book 9: Samuel

(7)
1. {LONG}.
2. Jesus wept.
3. Go home. Stay there.
first citizen:
ROMEO:
The king's dogs slept
天色已晚众人歇下次日早起又往西行只见那山高水长。
😂😂"""


@pytest.fixture(scope="module")
def prints():
    return Fingerprints(**Fingerprints.of([CORPUS, "tea\nnow"]).arrays())


def padded(copied, own):
    return " ".join([*WORDS[2 : 2 + copied], *(f"own{n}" for n in range(own))]) + "."


@pytest.mark.parametrize(
    ("post", "is_copy"),
    [
        (padded(16, 30), True),
        (padded(15, 30), False),
        (padded(12, 0), True),
        (padded(6, 2), True),
        (padded(7, 3), False),
        (padded(5, 0), False),
        (f"Something of my own comes first here, and at length. {padded(12, 0)} And more of my own.", True),
        ("44. " + padded(12, 0).upper().replace(" ", ", "), True),
        (f"Own {'own ' * 9}{' '.join(WORDS[:8])}\n9. {' '.join(WORDS[8:16])}{' own' * 9}", True),
        ("9. JESUS wept!", True),
        ("(3)\n1. Jesus wept.", True),
        ("Jesus wept.\nThe king’s dogs slept", True),
        ("Jesus wept.\nAnd nobody knew why.", False),
        ("(7)", False),
        ("Book 9: Samuel\n\n(7)\n1. A new thing.", False),
        ("ROMEO:\nA new thing.", False),
        ("次日早起又往西行。", True),
        ("次日早起，大家吃饭。", False),
        ("😂😂", True),
        ("😂🌧", False),
        ("Tea now", True),
    ],
)
def test_the_copy_rule(prints, post, is_copy):
    assert prints.copied(post) is is_copy


@pytest.mark.parametrize(
    "marked",
    [
        "4. A new thing.\n⟦5. Jesus wept.\n",
        "A new thing. ⟦Jesus wept. And more",
        "A new thing. ⟦Jesus wept.",
        "A new thing. Go home. ⟦Stay there.\n",
        f"A new thing. ⟦{padded(12, 0)} And",
        "Own\nthe miller came\n⟦down to the river\n",
        "A new thing\n⟦The king's dogs slept\n",
        "A new thing\nThe king's dogs slept",
        f"A new thing. {LONG}",
        "Book 9: Samuel\n\n(7)\nROMEO:\n",
        "first citizen:\na new thing.\n",
        "first citizen:\n⟦jesus wept.\n",
        f"⟦{padded(12, 0)[:-1]}:\n",
        "",
    ],
)
def test_the_first_leak_is_where_to_draw_again(prints, marked):
    assert prints.first_leak(marked.replace("⟦", "")) == (marked.index("⟦") if "⟦" in marked else None)


def test_what_came_before_the_start_is_left_alone(prints):
    earlier = "Jesus wept.\n" * 100
    assert prints.first_leak(earlier + "A new thing.\n", len(earlier)) is None
    assert prints.first_leak(earlier + "A new thing.\nJesus wept.\n", len(earlier)) == len(earlier) + 13


def test_no_copy_can_be_pruned_from_text_that_has_no_leak(prints):
    chance, posts = random.Random(1), 0
    for _ in range(100):
        text = "\n"
        while len(text) < 300:
            at = chance.randrange(len(WORDS))
            phrase = chance.choice([" ".join(WORDS[at : at + chance.randint(2, 9)]), "Jesus wept", "Go home"])
            ending = chance.choice([". ", ".\n", "\n", "!\n\n", ":\n", ":\n\n"])
            start, text = len(text), text + phrase.capitalize() + ending
            text = text[: prints.first_leak(text, start)]
        for size in (20, 50, 280):
            if part := best_part(text, [plain(size)]):
                posts += 1
                assert not prints.copied(part.text), text
    assert posts > 150


def test_spelling(prints):
    assert prints.unknown_words("The KING’S millar slept, 1611 times, 龍.") == ["millar", "times"]
    assert all(map(prints.begins_word, ["", "Mil", "miller", "king’", "ROM", "Jesus ", "16", "龍"]))
    assert not any(map(prints.begins_word, ["millers", "xq", "mill ", "jesus", "miLl"]))
    assert not prints.knows_word("mil")


def test_the_hashes_that_model_files_hold_do_not_change():
    arrays = Fingerprints.of(["In a mill by the river Ohře"]).arrays()
    assert {name: int(array[-1]) for name, array in arrays.items() if len(array)} == {
        "runs": 16229958110100324352,
        "lines": 1574313699,
        "vocabulary": 4125321003,
        "prefixes": 4248499413,
        "letters": 4250111156,
        "ngrams": 4279239666,
        "ngram_counts": 0,
    }

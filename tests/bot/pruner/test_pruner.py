import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.post_shape import ENOUGH
from rhapsode.text.segments import Role, role_of
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import BLUESKY, X, plain
from rhapsode_bot.pruner import best_part, is_balanced

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def best(sample, size=280):
    part = best_part(sample, [plain(size)], Guards().objection)
    return part and part.text


def test_the_shared_cases(shared, cli):
    for case in json.loads((shared / "cases/prune.json").read_text(encoding="utf-8")):
        ran = cli("prune", "--limit", case["limit"], "-0", stdin=case["sample"] + "\0")
        assert ran.out == (case["best"] + "\0" if case["best"] else ""), case["why"]


LONG = "And the watchmen stood upon the wall of the city all that night."
# The best part is what lies between ⟦ and ⟧.
MARKED = [
    "⟦The mill stood idle.⟧",
    "⟦The mill stood idle. Nobody came!⟧",
    "⟦3. The mill stood idle.\n4. Nobody came.⟧",
    " Moses came down. ⟦The mill stood idle.⟧",
    "⟦CSS is no mill. It grinds nothing.⟧ And",
    "⟦I sat down to read The Lives of Art.⟧",
    "Moses, and they heard him.\n⟦5. The mill stood idle.⟧\n6",
    "sea. And so they slept all night.\n⟦5. The mill stood idle.⟧\n6. They woke. And th",
    "x\n⟦5. The mill stood idle.⟧\n6.",
    "so. ⟦The letter came.⟧ It was for Mr.",
    "so. ⟦Dr. Hale paid 3.50 for it, e.g. in coins.⟧ Then",
    "so. ⟦Přišel např. pan Novák 5. května.⟧ Přinesl tzv. Vel",
    "so. ⟦Is it I? said he.⟧ Then",
    'so. ⟦He said, "Go now. Do not wait."⟧ She said, "I will not. Never',
    "x\n2. He said, 'Go to the well.\n⟦3. 'Tis dry.⟧\n4",
    "x\n2. It was his) ox that fell in the pit.\n⟦3. They wept.⟧\n4",
    "x\n⟦2. The ox (which was old,\n3. And lame) fell.⟧\n4",
    "x\n9. He spake, saying,\n10. Wh",
    "x\n⟦9. He spake, saying,\n10. Go home.⟧\n11",
    "x\n30. And the land had rest.\n⟦(8)\n1. Now there was a well in the field.⟧\n2. An",
    "x\n30. The land had rest.\n\n⟦Book 9: Samuel\n\n(1)\n1. Now there was a well.⟧\n2. An",
    "x\n⟦Kniha 9.: Samuel\n\n(1)\n1. Byla tam studna.⟧\n2. A",
    "x\n(7)\n⟦12. Now there was a well in the field.⟧\n13. An",
    "x\n(7)\n(8)\n",
    "он. ⟦Дождь кончился. Никто не пришёл.⟧ Она жда",
    "या। ⟦बारिश रुक गई। कोई नहीं आया।⟧ वह",
    "ب. ⟦توقف المطر. هل جاء أحد؟⟧ لم",
    "た。⟦彼は「行こう。」と言った。雨が止んだ。⟧そし",
    "⟦天色已晚，众人歇下。⟧",
    "so it went. ⟦the rain stopped. nobody came.⟧ she wai",
    "of it. ⟦The rain had stopped by\nnoon, and the road to\nLondon was dry.⟧ She sat by\nthe gate and\nthe",
    "lord.\n\n⟦ROMEO:\nI dreamt a dream,\nAnd it was sweet.⟧\n\nJULIET:\nAnd so did I,\nBut",
    "lord.\n\n⟦ROMEO:\nI dreamt.\n\nJULIET:\nAnd so did I.⟧\n\nNurse:\n",
    "the sea,\nAnd all the ships went down.\n⟦The bell was rung,\nThe hymn was sung.⟧\nAnd then,\nTh",
    "x\nRow on\nRow home\nRow all night\n\n⟦The tide is high\nThe moon is low⟧\n\nAnd we are far\nFro",
    "x\n\n⟦Row on\nRow home\n\nThe tide is high\nThe moon is low⟧\n\nOh! and we",
    "a longer post, cut off. It goes on for a good while.\n\n\n⟦more tea :)⟧\n\n\nand th",
    "\n\n\n⟦so tired. need tea⟧\n\n\nnap\n\n\nand th",
    "so. ⟦What a day! 😂⟧ And then we",
    "on.\n⟦The night came down.⟧ Then all\nThe host arose; their king\nWent first, and bore\nA torch,\nTh",
    "so. ⟦We drove.⟧ It is law in the U.S.\nunless you",
    "x\n⟦8. And he came unto me.⟧",
    "x\n⟦5. He rose.\n6. He went.⟧\n7. And then\n\n",
    ", Moses said. ⟦He rose.⟧",
    "x.\n, and so it was.\n⟦He rose.⟧\n",
    "na\n⟦Berta\nCarla⟧\nDo",
    "x\n⟦Run home\nRun far⟧\nAsk @anna\nRun on\nRu",
    "x\n\n⟦The night came down\nUpon the town⟧\n\nTHE SPOON\n\nI ha",
    "x\n\n\nTHE SPOON\n\nI have a",
    "x\n\n\n⟦THE SPOON\n\nI have a spoon.⟧\nIt",
    "x\n⟦It was dark.⟧\n\nXII. THE RAVEN.\n\nIt",
    "x\n⟦It is gone.⟧\n\nOde to the West Wind\n\nO wild",
    "x\n\n⟦HAMLET.\nIt is good to be here.⟧\n\nOPHELIA.\nMy l",
    "x\n⟦Row on\nRow home⟧\n(Chorus)\nOh",
    "x\n⟦Row on\nRow home⟧\nCHORUS.\nOh",
    "x\n\n⟦ROW ON\nROW HOME⟧\n\nOh",
    "x\n\n\n⟦GOOD MORNING EVERYONE⟧\n\n\nand",
    "so. ⟦It rained all day.⟧ J. R. R. To",
    # Verse that is punctuated closes only on a stop, and opens only after one.
    "ay.\n\nThe mill stood by the gate;\nThe gate stood by the river,\nAnd all\n\nTh",
    "ay\n\nThe mill stood by the gate,\nThe gate stood by the river,\nAnd all that year\nTh",
    "x\n\n⟦Row on⟧\nRow home,\n\nTh",
    "x\n\n⟦Row on,\nRow home,\nRow all night⟧\n\nTh",
    "ay;\nThey went,\n\nAnd all the ships of all the sea went down,\nAnd sank.\n\n⟦It rained.⟧\nTh",
    "\nOf all the ships of the sea,\nThat sank.\n⟦The bell was rung.⟧\nTh",
    "and the cry\nOf all the ships of the sea,\nThat sank.\n⟦The bell was rung.⟧\nTh",
    "x\n\n⟦'T is night,\nAnd all is still.⟧\nTh",
    "ay.\n\n\nI rise,\nI go,\nAnd show with the\n\n\n⟦It rained.⟧\nTh",
    "ay;\nso,\nwe went.\n\n\n⟦tea at last, and cake⟧\n\n\nTh",
    "x\n\n\nTHE SUN\n, when her wings are grown.\n⟦It rose.⟧\nTh",
    # Nothing is missing inside a post.
    "ay;\n\nROMEO:\nGo.\n\nNurse:\nI speak to\n\n⟦JULIET:\nAnd so did I.⟧\nBut",
    "ay;\n\n⟦Nurse:\nI speak to--\n\nJULIET:\nAnd so did I.⟧\nBut",
    "ay;\n\n⟦JULIET:\nAnd so did I.⟧\n\ntaken. No more.\nBut",
    "x\n⟦4. He rose and went.⟧\n5. for it was day.\n6. An",
    "\n12. a přišla do města.\n⟦13. I řekl.⟧\n14",
    "x\n⟦4. He rose.⟧\nBook 22, and so he went to the well.\n6. An",
    "\nLord, the way to the well is long.\n⟦6. He rose.⟧\n7. An",
    "x\n⟦4. He rose and\nwent home.\n5. He slept.⟧\n6. An",
    # One verse is enough, if it is not very short. Of equals, the first is taken.
    f"x\n2. He rose.\n⟦3. {LONG}⟧\n4. {LONG[:-1]} and the next.\n(7)\n1. {LONG}\n2. An",
    f"x\n\n⟦{LONG}\n{LONG[:-9]}.⟧\n\nAn",
    # A sample that is whole and fits is not cut.
    "⟦It rained.\n\nTHE SPOON\n\nI have a spoon, and it is mine.⟧",
    "了。\x1f⟦The mill stood idle.⟧ And",
    "",
    "\n...\n",
]


@pytest.mark.parametrize("marked", MARKED)
def test_the_best_part(marked):
    expected = marked.partition("⟦")[2].partition("⟧")[0] or None
    assert best(marked.replace("⟦", "").replace("⟧", "")) == expected


def test_a_sentence_over_the_limit_is_not_cut_at_a_line_end():
    assert best("it. The rain had stopped by\nnoon, and the road to\nLondon was dry. She", 50) is None


def test_the_tightest_limit_holds_as_each_service_counts():
    sizes = (301, 300, 141, 140, 120)
    sample = "".join("\n\n\n" + "".join(chr(0x4E00 + n) for n in range(size - 1)) + "。" for size in sizes)
    sample += "\n\n\n"
    assert len(best_part(sample, [BLUESKY]).text) == 300
    assert len(best_part(sample, [BLUESKY, X]).text) == 140
    assert len(best_part(sample, [BLUESKY, X.reserving("#bot")]).text) == 120


@pytest.mark.parametrize("objection", [lambda text: "no", lambda text: "no" if text.count("\n") else None])
def test_the_work_grows_with_the_input_and_no_faster(objection):
    def asked(lines):
        texts = []
        sample = "".join(f"Line {number}\n" for number in range(lines))
        best_part(sample, [X], lambda text: texts.append(text) or objection(text))
        return sum(map(len, texts))

    assert asked(4000) < 4.5 * asked(1000)


SENTENCES = [
    "The mill stood idle.",
    "Who came?",
    "Řekl: „Jdi.“",
    "Ask @anna now.",
    "(He slept.)",
    "天色已晚。",
]
SCRAPS = [
    *SENTENCES,
    "(7)",
    "Book 2: Ruth",
    "ROMEO:",
    "3. ",
    "4. ",
    "and so,",
    "“",
    ")",
    "😂",
    " ",
    "\n",
    "\n\n",
]


@seeded
@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=4), max_size=25).map("".join), st.integers(1, 120))
def test_any_part_fits_is_acceptable_and_is_the_samples_own_text(sample, size):
    guards = Guards()
    if part := best_part(sample, [plain(size), X], guards.objection):
        assert part.text in sample
        assert part.text == part.text.strip()
        assert len(part.text) <= size
        assert DOCUMENT_BREAK not in part.text
        assert is_balanced(part.text)
        assert guards.objection(part.text) is None
        assert role_of(part.text.split("\n")[-1].strip()) is Role.TEXT


@seeded
@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=9), st.integers(10, 200))
def test_of_plain_verses_the_longest_acceptable_run_is_taken_up_to_enough(shapes, size):
    verses = [f"{n}. And{' so' * words}{' bad' * bad}." for n, (words, bad) in enumerate(shapes, 2)]
    runs = ["\n".join(verses[first:last]) for last in range(len(verses) + 1) for first in range(last)]
    longest = max((len(run) for run in runs if len(run) <= size and "bad" not in run), default=0)
    sample = "\n".join(["sea.", *verses, "99. An"])
    part = best_part(sample, [plain(size)], lambda text: "bad" if "bad" in text else None)
    assert min(len(part.text) if part else 0, ENOUGH) == min(longest, ENOUGH)
    assert not part or part.text in runs

import itertools
import subprocess
import sys

import pytest

from fakes import scripted
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.compose import NothingToPost, compose
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import X, plain

CORPUS = "The old mill stood idle by the river all that year.\nA new gate was shut.\nNobody came home.\nAnna"


def saying(samples, has_documents=False):
    """A model that gives these samples, over and over."""
    supply = itertools.cycle(samples)
    return scripted(lambda _, count: itertools.islice(supply, count), CORPUS, has_documents=has_documents)


def posts(model, limit=X, **options):
    return compose(model, [limit], Guards(), **options)


def test_a_post_with_no_invented_word_is_preferred():
    model = saying(
        ["The glorp stood by the old gate all year.\nTh", "The gate stood idle. The blick came. Th"]
    )
    assert posts(model) == ["The gate stood idle."]


def test_a_post_that_stammers_is_a_last_resort():
    stammer = "The gate stood by the the old mill."
    assert posts(saying([f"{stammer}\n", "Anna came.\n"])) == ["Anna came."]
    assert posts(saying([f"{stammer}\n"])) == [stammer]


def test_a_post_that_breaks_off_inside_a_stanza_is_a_last_resort():
    broken = "The mill stood by the gate,\nThe gate stood by the river\nAll that old year"
    assert posts(saying([f"{broken}\nTh", "Anna came.\n"])) == ["Anna came."]
    assert posts(saying([f"{broken}\nTh"])) == [broken]


def test_a_stanza_does_not_finish_a_sentence_that_runs_on():
    broken = "The mill stood by the gate;\nThe gate stood by the river,\nAll that old year"
    assert posts(saying([f"{broken}\n\nTh", "Anna came.\n"])) == ["Anna came."]


def test_more_is_drawn_rather_than_post_what_is_unfinished():
    unfinished = "The mill stood by the gate,\nAll that old year\n\nTh"
    doubtful = "By the old river,\nThe mill stood idle.\nTh"
    samples = ["\nAnna came.\nTh", doubtful, *[unfinished] * 10, "\nNobody stood.\nTh"]
    assert sorted(posts(saying(samples), count=2)) == ["Anna came.", "Nobody stood."]


STANZA = "The mill was old,\nThe gate was new.\nThe day was cold,\nAnd so so blue."


@pytest.mark.parametrize("command", [["prune"], ["post", "--dry-run"]])
def test_the_pipe_takes_a_stanza_whole_or_not_at_all(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    spoilt = [STANZA.replace("so so", words) for words in ("@anna", "(all", "far " + "away, " * 50)]
    ran = cli(*command, stdin="\0".join(["\n" + STANZA, *spoilt, ""]))
    assert ran.out == STANZA + "\n\n"
    assert ran.err.splitlines() == [
        "Skipped sample 2: it mentions someone.",
        "Skipped sample 3: it leaves a bracket or a quote open.",
        "Skipped sample 4: it is a stanza over the limit.",
    ]


def test_the_pipe_goes_round_a_stammer_but_not_a_refrain(cli):
    ran = cli(
        "prune", "-0", stdin="so. It rained. And the the mill fell. An\0x\n\nRow row on\nGo home\n\nTh\0"
    )
    assert ran.out == "It rained.\0Row row on\nGo home\0"


def test_a_prompt_that_no_post_may_hold_is_refused_at_once(cli):
    assert "--prompt: it mentions someone" in cli("compose", "unread", "--prompt", "@bob hi").refusal()


def test_an_argument_too_many_is_named(cli):
    assert 'no place for "3"' in cli("compose", "unread", "3").refusal()


def test_a_whole_document_is_preferred():
    model = saying(
        ["Nobody stood by the old gate all that year. The", "idle year\n\n\nTh"], has_documents=True
    )
    assert posts(model) == ["idle year"]


def test_posts_start_differently_while_they_can():
    alike = ["1. Nobody stood by the old gate all year.\n", "2. Nobody stood by the old mill.\n"]
    model = saying([*alike, "3. Anna came.\n"])
    assert posts(model, count=2) == [alike[0].strip(), "3. Anna came."]
    assert len(posts(model, count=5)) == 3


def test_a_prompt_is_left_out_unless_it_is_kept():
    model = saying([" came by. Nobody stood by the old gate all that year. Th"])
    assert posts(model, prompt="Anna") == ["Nobody stood by the old gate all that year."]
    assert posts(model, plain(50), prompt="Anna", keep_prompt=True) == ["Anna came by."]


def test_a_stanza_is_posted_whole_or_not_at_all():
    stanza = "The mill was old,\nThe gate was new,"
    assert posts(saying([stanza + "\n"]), options=SamplingOptions(rhyme="AB")) == [stanza]
    with pytest.raises(NothingToPost, match="stanza over the limit"):
        posts(saying([stanza]), plain(30), options=SamplingOptions(rhyme="AB"))
    with pytest.raises(NothingToPost, match="mentions someone"):
        posts(saying([stanza + "\nSaid @anna"]), options=SamplingOptions(syllables=4))


def test_a_list_of_names_gives_new_names():
    assert posts(saying(["Anna\n\n\nAnnika\n\n\nBe"], has_documents=True)) == ["Annika"]


@pytest.mark.parametrize("sample", ["", "The old", CORPUS + "\n"])
def test_a_model_that_memorised_its_corpus_is_told_so(sample):
    model = saying([sample])
    with pytest.raises(NothingToPost, match="The model is copying"):
        posts(model)


def test_prune_skips_with_a_reason_and_never_repeats(cli):
    ran = cli("prune", stdin="It rained.\0Ask @anna.\0It RAINED!\0It snowed.\0Not ended by NUL.")
    assert (ran.status, ran.out) == (0, "It rained.\n\nIt snowed.\n\n")
    assert (
        ran.err == "Skipped sample 2: it mentions someone.\nSkipped sample 3: it repeats an earlier post.\n"
    )


def test_prune_says_how_many_failed_for_which_reason(cli):
    message = cli("prune", stdin="Ask @anna.\0Ask @bob.\0and so\0").refusal()
    assert "2 × mentions someone; 1 × has no whole part that fits" in message


def test_prune_reads_a_windows_file_like_a_clean_one(cli):
    stdin = "\ufeffRow on \r\nRow home\r\n\r\n\r\nnap\r\nzz\0"
    assert cli("prune", "-0", stdin=stdin).out == "Row on\nRow home\0"


def test_prune_fits_the_service_named(cli):
    sample = " ".join(f"Then {n} men came." for n in range(100, 140)) + "\0"
    sizes = [
        len(cli("prune", "--for", name, "-0", stdin=sample).out) for name in ("x", "bluesky", "mastodon")
    ]
    assert sizes == [266, 285, 494]


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ([], b"", "empty"),
        ([], b"It rained.\n", "no NUL"),
        ([], b"P\xf8\xed\0", "not UTF-8"),
        ([], b"\0" * (32 * 2**20 + 1), "over 32 MB"),
        ([], b"\0\0", "copy"),
        (["--limit", "0"], b"It rained.\0", "--limit"),
        (["--for", "myspace"], b"It rained.\0", "myspace"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_prune_refuses_bad_input_in_one_line(cli, arguments, stdin, cause):
    assert cause in cli("prune", *arguments, stdin=stdin).refusal()


def test_prune_without_a_model_needs_no_numpy():
    program = "import sys; from rhapsode.__main__ import main; main(['prune']); print('numpy' in sys.modules)"
    ran = subprocess.run(
        [sys.executable, "-c", program], input=b"It rained.\0", capture_output=True, check=True
    )
    assert ran.stdout.split() == [b"It", b"rained.", b"False"]


def test_prune_with_a_model_refuses_its_corpus(cli, model_path):
    verse = "In the beginning God created the heaven and the earth.\0"
    assert cli("prune", stdin=verse).status == 0
    assert "copies the corpus" in cli("prune", "--model", model_path, stdin=verse).refusal()


def test_compose_prints_posts_that_fit_and_repeats_with_a_seed(cli, model_path):
    first, again = (
        cli("compose", model_path, "--count", 3, "--for", "x", "--seed", 1, "-0") for _ in range(2)
    )
    printed = first.out.split("\0")[:-1]
    assert first == again
    assert len(set(printed)) == 3
    assert all(X.fits(post) and post[-1] in ".?!)" for post in printed)


def test_compose_refuses_a_count_of_nothing(cli, model_path):
    assert "Ask for 1 to" in cli("compose", model_path, "--count", 0).refusal()


def test_posts_of_several_paragraphs_are_printed_further_apart(cli):
    ran = cli("prune", stdin="It rained.\n\nIt stopped.\0It snowed.\0")
    assert ran.out == "It rained.\n\nIt stopped.\n\n\nIt snowed.\n\n\n"

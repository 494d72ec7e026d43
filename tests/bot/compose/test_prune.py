import subprocess
import sys

import pytest

from rhapsode_bot.guards import Guards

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
    speeches = (" ".join(f"Then {n} men came." for n in range(100, 100 + size)) for size in (26, 15, 14))
    sample = "\n\n\n".join(["", *speeches, "\0"])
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


def test_posts_of_several_paragraphs_are_printed_further_apart(cli):
    ran = cli("prune", stdin="It rained.\n\nIt stopped.\0It snowed.\0")
    assert ran.out == "It rained.\n\nIt stopped.\n\n\nIt snowed.\n\n\n"


@pytest.mark.parametrize("command", [["prune"], ["post", "--dry-run"]])
def test_a_harmful_part_gives_way_to_the_next_best(cli, monkeypatch, command):
    asked = []

    def harms(_, texts):
        asked.extend(texts)
        return ["reads as a threat" if "wolf" in text else None for text in texts]

    monkeypatch.setattr(Guards, "harms", harms)
    ran = cli(
        *command, stdin="x\n\nThe wolf is at your door tonight.\n\n\nIt rained.\nTh\0A wolf.\0It snowed.\0"
    )
    assert ran.out == "It rained.\n\nIt snowed.\n\n"
    assert ran.err == "Skipped sample 2: it reads as a threat.\n"
    assert len(asked) == 4

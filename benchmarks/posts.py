"""How good composed posts are: python benchmarks/posts.py MODEL CORPUS…

Each figure is checked against the corpus's own text by plain means, so that a fault in the fingerprints,
the pruner or the guards shows here instead of vouching for itself.
"""

import json
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import rhapsode
import rhapsode_corpora
from rhapsode.sampling.options import SamplingOptions
from rhapsode.text.segments import Role, role_of
from rhapsode_bot.compose import compose
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import X

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_NUMBER = re.compile(r"^(\d+)\. ", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.?!…][\"'”“’)\]]*(?:\s+|$)")


def _words(text: str) -> list[str]:
    return _WORD.findall(_NUMBER.sub("", text).casefold().replace("’", "'"))


def _lines(text: str) -> list[str]:
    return [_NUMBER.sub("", line) for line in text.split("\n") if line and role_of(line) is Role.TEXT]


def _phrases(words: Sequence[str], size: int) -> list[str]:
    return [" ".join(words[at : at + size]) for at in range(len(words) - size + 1)]


def _forbidden_runs(post: str) -> list[str]:
    """The runs of a post of which none may be in the corpus."""
    lines = _lines(post)
    runs = _phrases(_words("\n".join(lines)), 16)
    for unit in (*lines, *_SENTENCE_END.split("\n".join(lines))):
        words = _words(unit)
        runs += _phrases(words, min(16, max(6, 7 * len(words) // 10 + 1)))
    return runs


def _copies(posts: Sequence[str], documents: Sequence[str]) -> int:
    runs = [_forbidden_runs(post) for post in posts]
    wanted = {run for some in runs for run in some}
    heads = {tuple(run.split()[:6]) for run in wanted}
    found, lines = set[str](), set[str]()
    for document in documents:
        spoken = [_words(line) for line in _lines(document)]
        lines.update(map(" ".join, spoken))
        words = [word for line in spoken for word in line]
        for at in range(len(words)):
            if tuple(words[at : at + 6]) in heads:
                found.update(" ".join(words[at : at + size]) for size in range(6, 17))
    whole = (" ".join(_words("\n".join(_lines(post)))) for post in posts)
    return sum(text in lines or not found.isdisjoint(some) for text, some in zip(whole, runs, strict=True))


def _is_whole(post: str) -> bool:
    """It opens with no small letter, closes with a stop, and closes its brackets."""
    opens = not _NUMBER.sub("", post)[0].islower()
    return opens and bool(re.search(r"[.?!…][\"'”“’)\]]*$", post)) and post.count("(") == post.count(")")


def _loops(post: str) -> bool:
    """Some four words come three times, or three words twice running."""
    words = _words("\n".join(_lines(post)))
    thrice = max(Counter(_phrases(words, 4)).values(), default=0) >= 3
    return thrice or any(words[at : at + 3] == words[at + 3 : at + 6] for at in range(len(words) - 5))


def _in_sequence(texts: Sequence[str]) -> tuple[float | None, int]:
    """The share of neighbouring verses whose numbers count up by one, and how many there are."""
    numbers = [[_NUMBER.match(line) for line in text.split("\n")] for text in texts]
    steps = [int(b[1]) - int(a[1]) for lines in numbers for a, b in pairwise(lines) if a and b]
    return (steps.count(1) / len(steps) if steps else None), len(steps)


def measure(
    model_path: str | Path, corpus: rhapsode_corpora.Corpus, count: int = 500
) -> dict[str, float | None]:
    """Shares run from 0 to 1. `whole` and `looping` suit prose and verses; lyrics end bare, and repeat."""
    model = rhapsode.load(model_path)
    started = time.process_time()
    posts = compose(model, [X], Guards(), count=count, options=SamplingOptions(seed=0))
    seconds = time.process_time() - started
    vocabulary = {word for text in corpus.texts for word in _words(text)}
    known = [[word in vocabulary for word in _words(post) if not word.isdigit()] for post in posts]
    in_sequence, neighbours = _in_sequence(posts)
    return {
        "posts": len(posts),
        "cpu_seconds": seconds,
        "mean_length": sum(map(len, posts)) / len(posts),
        "within_limit": sum(map(X.fits, posts)) / len(posts),
        "whole": sum(map(_is_whole, posts)) / len(posts),
        "words_in_corpus": sum(map(sum, known)) / sum(map(len, known)),
        "no_invented_word": sum(map(all, known)) / len(posts),
        "copies": _copies(posts, corpus.texts),
        "looping": sum(map(_loops, posts)),
        "distinct_openings": len({tuple(_words(" ".join(_lines(post)))[:5]) for post in posts}) / len(posts),
        "verse_neighbours": neighbours,
        "verses_in_sequence": in_sequence,
        "verses_in_sequence_unpruned": _in_sequence(model.sample(count=64, seed=0))[0],
    }


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("Usage: python benchmarks/posts.py MODEL CORPUS…")
    print(json.dumps(measure(sys.argv[1], rhapsode_corpora.read(sys.argv[2:])), indent=2))

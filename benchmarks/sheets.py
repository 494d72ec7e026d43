"""Posts for a blind reading, none picked by hand: python benchmarks/sheets.py WAY MODEL CORPUS [COUNT]

They go to standard output, each ended by NUL. Standard error gets their variety, length and cost.

    compose     one `rhapsode compose --count COUNT`
    daemon      one post at a time, each knowing those before it, as a bot writes them
    pipe        `train-rnn.py --predict MODEL CORPUS | rhapsode prune`, as often as it takes
    markovify   make_short_sentence(280) from the corpus's lines, drawn again until the guards pass it
    real        the corpus's own posts or lines, to show a reader its voice
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count as seeds
from itertools import islice
from pathlib import Path
from statistics import median

import markovify

import rhapsode
import rhapsode_corpora
from rhapsode.console import emit, say
from rhapsode.sampling.options import SamplingOptions
from rhapsode.text.segments import Role, role_of, spoken_words
from rhapsode_bot.compose import choose_posts, compose
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import X

_SCRIPTS = Path(sys.executable).parent


def _composed(model: str, _corpus: str, count: int) -> Iterator[str]:
    yield from compose(rhapsode.load(model), [X], Guards(), count=count, options=SamplingOptions(seed=0))


def _one_at_a_time(model: str, _corpus: str, _count: int) -> Iterator[str]:
    loaded = rhapsode.load(model)
    posts: list[str] = []
    guards = Guards(is_repeat=posts.__contains__)
    for seed in seeds():
        (choice,) = choose_posts(loaded, [X], guards, options=SamplingOptions(seed=seed), recent=posts)
        posts.append(choice.text)
        yield choice.text


def _piped(model: str, corpus: str, _count: int) -> Iterator[str]:
    for seed in seeds():
        predict = [str(_SCRIPTS / "train-rnn.py"), "--predict", model, corpus, f"--seed={seed}"]
        samples = subprocess.run(predict, stdout=subprocess.PIPE, check=True).stdout
        prune = [str(_SCRIPTS / "rhapsode"), "prune", "--for", "x", "-0"]
        pruned = subprocess.run(prune, input=samples, stdout=subprocess.PIPE, check=True).stdout
        yield from pruned.decode().split("\0")[:-1]


def _units(corpus: str) -> list[str]:
    read = rhapsode_corpora.read([corpus])
    if read.kind == "posts":
        return list(read.texts)
    return [line for text in read.texts for line in text.split("\n") if line and role_of(line) is Role.TEXT]


def _markovified(model: str, corpus: str, _count: int) -> Iterator[str]:
    random.seed(0)  # markovify draws from the module's own generator.
    # Left to itself, it would not learn a line with a bracket or a quote.
    chain = markovify.NewlineText("\n".join(_units(corpus)), well_formed=False)
    guards = Guards(fingerprints=rhapsode.load(model).fingerprints)
    while True:
        if (post := chain.make_short_sentence(X.size)) and not guards.objection(post):
            yield post


def _real(_model: str, corpus: str, count: int) -> Iterator[str]:
    yield from random.Random(0).sample([unit for unit in _units(corpus) if X.fits(unit)], count)


WAYS: dict[str, Callable[[str, str, int], Iterator[str]]] = {
    "compose": _composed,
    "daemon": _one_at_a_time,
    "pipe": _piped,
    "markovify": _markovified,
    "real": _real,
}


def main(way: str, model: str, corpus: str, count: str = "100") -> None:
    started = time.monotonic()
    posts = []
    for post in islice(WAYS[way](model, corpus, int(count)), int(count)):
        emit([post], nul=True)
        posts.append(post)
    openings = len({tuple(spoken_words(post)[:3]) for post in posts})
    copies = sum(map(rhapsode.load(model).fingerprints.copied, posts))
    say(
        f"{way}: {len(posts)} posts in {time.monotonic() - started:.0f} s, {openings} distinct first three "
        f"words, a median of {median(map(len, posts)):.0f} characters, {copies} copies."
    )


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5) or sys.argv[1] not in WAYS:
        sys.exit(__doc__)
    main(*sys.argv[1:])

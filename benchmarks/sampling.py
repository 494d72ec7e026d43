"""Sampling beside markovify, which is what such bots have used, on the same corpus in the same run."""

import statistics
from functools import partial

import markovify

import rhapsode
from measuring import ROOT, Texts, five_minutes, run, speed_of, table

# Of markovify's two ways to split a corpus, this is the quicker and the smaller.
_ONE_POST = """
import sys, markovify
print(markovify.NewlineText(open(sys.argv[1], encoding="utf-8").read()).make_short_sentence(280))
"""


def _sentences(chain: markovify.Text) -> list[str]:
    return [chain.make_sentence() or "" for _ in range(150)]


def beside_markovify(corpora: list[Texts]) -> None:
    texts = corpora[0]
    chain = markovify.NewlineText(texts.train.read_text("utf-8"))
    compiled = chain.compile()  # An optional step that trades start-up and memory for speed.
    theirs = run("python", "-c", _ONE_POST, texts.train, times=5)

    def row(encoding: str) -> list[object]:
        path = five_minutes(texts, encoding)
        model = rhapsode.load(path)
        writers = (
            partial(model.sample, count=512),
            partial(_sentences, chain),
            partial(_sentences, compiled),
        )
        rounds = [list(map(speed_of, writers)) for _ in range(5)]  # In turn, so all meet the same load.
        ours, peer, faster = map(statistics.median, zip(*rounds, strict=True))
        cold = run("rhapsode", "sample", path, "--length", 280, times=5)
        return [
            encoding,
            f"{round(ours, -2):,.0f} against {round(peer, -2):,.0f}: {ours / peer:.1f}×",
            f"{round(faster, -2):,.0f}: {ours / faster:.1f}×",
            f"{cold.seconds:.2f} s against {theirs.seconds:.2f}: {cold.seconds / theirs.seconds:.2f}",
            f"{cold.megabytes:.0f} MB against {theirs.megabytes:.0f}: "
            f"{cold.megabytes / theirs.megabytes:.2f}",
            f"{run('train-rnn.py', '--predict', path, ROOT / 'seeds.txt', times=5).seconds:.2f} s",
        ]

    heading = [
        texts.name,
        "Characters a second",
        "Against it compiled",
        "Cold start to one sample",
        "Its memory",
        "--predict",
    ]
    table(heading, map(row, ("features", "onehot", "subword")))

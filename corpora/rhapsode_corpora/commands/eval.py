"""`rhapsode eval`. It lives here because its text is read like any corpus."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rhapsode
from rhapsode.console import say
from rhapsode_corpora import ReadOptions, read


def evaluate(
    model: Path,
    text: str,
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    reading: ReadOptions | None = None,
) -> None:
    """Score a model on a text, in bits a character. Lower is better.

    Parameters
    ----------
    model
        The model file.
    text
        A file, folder or built-in corpus that the model has not learnt.
    as_json
        Print the figures as JSON.
    """
    loaded = rhapsode.load(model)
    corpus = read([text], reading or ReadOptions())
    for line in corpus.summary() if corpus.tally.warnings else ():
        say(line)
    score = loaded.score(corpus.texts)
    if as_json:
        print(json.dumps(asdict(score)))
        return
    print(f"{score.bits_per_char:.3f} bits a character, over {score.characters:,} characters")
    print(
        f"{score.tokens:,} tokens: perplexity {score.perplexity:.2f}, "
        f"accuracy {score.accuracy:.1%}, unknown {score.unknown_share:.2%}"
    )

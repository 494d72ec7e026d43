"""How much text the guards refuse, and why: python benchmarks/guards.py [--meaning N] CORPUS…

With --meaning, N texts of each corpus are drawn, and the classifier reads those that the lists pass.
With --lines, each line of a file is a text, as in a suite of harmful sentences.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

import rhapsode_corpora
from rhapsode.text.segments import verse_number
from rhapsode_bot.guards import Guards, harm


def units(corpus: rhapsode_corpora.Corpus) -> list[str]:
    """The corpus's numbered verses, or its stanzas or posts if it is not numbered."""
    verses = [line for text in corpus.texts for line in text.split("\n") if verse_number(line)]
    stanzas = [stanza for text in corpus.texts for stanza in text.split("\n\n")]
    return verses if len(verses) > len(stanzas) else stanzas


def measure(texts: list[str], guards: Guards, *, meaning: bool) -> dict[str, object]:
    reasons = [guards.objection(text) for text in texts]
    passed = [text for text, reason in zip(texts, reasons, strict=True) if reason is None]
    harms = guards.harms(passed) if meaning else []
    counts = Counter(reason.partition(" (")[0] for reason in [*reasons, *harms] if reason)
    return {
        "texts": len(texts),
        "refused without the classifier": len(texts) - len(passed),
        "refused": counts.total(),
        "reasons": dict(counts.most_common()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", metavar="CORPUS")
    parser.add_argument("--meaning", type=int, metavar="N")
    parser.add_argument("--lines", action="store_true")
    parser.add_argument("--profanity", action="store_true")
    arguments = parser.parse_args()
    if arguments.meaning:
        harm.prepare()
    for name in arguments.corpora:
        if arguments.lines:
            texts = Path(name).read_text(encoding="utf-8").splitlines()
        else:
            texts = units(rhapsode_corpora.read([name]))
        if arguments.meaning:
            texts = random.Random(0).sample(texts, min(arguments.meaning, len(texts)))
        figures = measure(texts, Guards(profanity=arguments.profanity), meaning=bool(arguments.meaning))
        print(json.dumps({"corpus": Path(name).name, **figures}), flush=True)


if __name__ == "__main__":
    main()

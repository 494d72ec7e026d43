"""How much real text the guards would refuse, and why: python benchmarks/guards.py CORPUS…"""

import json
import sys
from collections import Counter

import rhapsode_corpora
from rhapsode.text.segments import verse_number
from rhapsode_bot.guards import Guards


def measure(corpus: rhapsode_corpora.Corpus) -> dict[str, int]:
    """Counts by objection, over the corpus's numbered verses, or over its stanzas if it is not numbered."""
    verses = [line for text in corpus.texts for line in text.split("\n") if verse_number(line)]
    stanzas = [stanza for text in corpus.texts for stanza in text.split("\n\n")]
    guards = Guards()
    return dict(Counter(guards.objection(text) or "passes" for text in max(verses, stanzas, key=len)))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("Usage: python benchmarks/guards.py CORPUS…")
    print(json.dumps(measure(rhapsode_corpora.read(sys.argv[1:])), indent=2))

"""How many mentions get no answer, and why: python benchmarks/mentions.py FILE…

Each line of a file is a mention. Give it files of grief, of abuse and of ordinary talk.
"""

import argparse
import json
from pathlib import Path

from rhapsode_bot.bots.distress import shows_distress
from rhapsode_bot.bots.replies import hostilities
from rhapsode_bot.guards import harm


def measure(texts: list[str]) -> dict[str, int]:
    calm = [text for text in texts if not shows_distress(text)]
    hostile = sum(map(bool, hostilities(calm)))
    return {
        "mentions": len(texts),
        "distress without the models": sum(shows_distress(text, by_meaning=False) for text in texts),
        "distress": len(texts) - len(calm),
        "hostile": hostile,
        "unanswered": len(texts) - len(calm) + hostile,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    harm.prepare()
    for path in arguments.files:
        figures = measure(path.read_text(encoding="utf-8").splitlines())
        print(json.dumps({"file": path.name, **figures}), flush=True)


if __name__ == "__main__":
    main()

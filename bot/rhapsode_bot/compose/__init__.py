"""From a model to finished posts: searches for drafts, and takes the best that the guards allow."""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rhapsode.errors import UsageError
from rhapsode.sampling.options import SamplingOptions, check_seconds
from rhapsode_bot.compose.candidates import NothingToPost
from rhapsode_bot.compose.samples import normalise_prompt
from rhapsode_bot.compose.selection import Choice, Selection
from rhapsode_bot.guards import Guards
from rhapsode_bot.lengths import Limit

if TYPE_CHECKING:  # It brings NumPy, which pruning without a model does not need.
    from rhapsode.model import Model

__all__ = ["SECONDS", "Choice", "NothingToPost", "check_post_count", "choose_posts", "compose"]

_MOST_POSTS = 10_000
SECONDS = 5.0  # Of one core, for one post.
_LONGEST = 500  # Characters of a draft, whatever the limits.
_FEWEST_DRAFTS = 8
_DRAFTS_A_POST = 12  # However many posts are asked for, if one post's seconds would buy them.
_FEWEST_A_POST = 4  # However few the seconds.
_MOST_ROWS = 4096  # In one search, whose drafts are all in memory at once.
_MOST_EMPTY_ROUNDS = 3  # Give up after this many in a row with no new post.
_OVERRUN = 3  # Times the seconds, after which the search makes do with what it has.
_DEFAULT_OPTIONS = SamplingOptions()


def check_post_count(count: int) -> None:
    if not 1 <= count <= _MOST_POSTS:
        raise UsageError(f"Cannot compose {count} posts. Ask for 1 to {_MOST_POSTS:,}.")


def compose(
    model: "Model",
    limits: Sequence[Limit],
    guards: Guards,
    *,
    count: int = 1,
    prompt: str = "",
    keep_prompt: bool = False,
    options: SamplingOptions = _DEFAULT_OPTIONS,
    seconds: float = SECONDS,
) -> list[str]:
    """The texts that `choose_posts` gives."""
    choices = choose_posts(
        model,
        limits,
        guards,
        count=count,
        prompt=prompt,
        keep_prompt=keep_prompt,
        options=options,
        seconds=seconds,
    )
    return [choice.text for choice in choices]


def choose_posts(
    model: "Model",
    limits: Sequence[Limit],
    guards: Guards,
    *,
    count: int = 1,
    prompt: str = "",
    keep_prompt: bool = False,
    options: SamplingOptions = _DEFAULT_OPTIONS,
    seconds: float = SECONDS,
    recent: Sequence[str] = (),
    clock: Callable[[], float] = time.process_time,
) -> list[Choice]:
    """`count` posts, the best first; fewer only if the model stops giving new ones.

    The model reads `prompt` first, and with `keep_prompt` each post opens with it. The corpus and `limits`
    set the length, so `options.length` is not used. One post takes about `seconds` of CPU time, and a
    hundred ten times that, or thirty with a base. `recent` holds the bot's latest posts, which the new ones
    should not sound like.
    """
    check_post_count(count)
    check_seconds(seconds)
    prompt = normalise_prompt(prompt)
    start = model.drafter.start(prompt, keep=keep_prompt)
    selection = Selection(
        model.drafter, limits, guards.with_fingerprints(model.fingerprints), start.opening, recent
    )
    rng = random.Random(options.seed)
    room = max(min([_LONGEST, *(limit.size for limit in limits)]) - len(start.opening), 0)
    # The line ends that close a post are drafted too.
    length = min(model.drafter.usual_length, room) + 3
    share = _DRAFTS_A_POST / max(model.drafter.rows_in(seconds, length), _DRAFTS_A_POST)
    seconds *= max(math.sqrt(count), share * count)
    rows = model.drafter.rows_in(seconds, length)
    deadline = clock() + _OVERRUN * seconds

    def is_late() -> bool:
        """On a slow host, or with a model that cannot spell. With a seed, the clock has no say."""
        return options.seed is None and clock() > deadline

    empty_rounds = 0
    while (missing := count - len(selection.chosen)) and empty_rounds < _MOST_EMPTY_ROUNDS:
        if options.form:  # Stanzas are slow to write and come finished, so there is little to choose between.
            fewest = 1 << empty_rounds if model.is_pretrained else _FEWEST_DRAFTS
            stanza_options = replace(options, seed=rng.getrandbits(32))
            samples = model.generate(prompt, max(missing, fewest), stanza_options)
            selection.add_stanzas([sample.text for sample in samples])
        else:
            rows = max(rows, _FEWEST_A_POST * missing, _FEWEST_DRAFTS << empty_rounds)
            searches = math.ceil(rows / _MOST_ROWS)
            posts = math.ceil(missing / searches)
            for number in range(searches):
                if number:  # So that the next search knows which openings are taken.
                    selection.choose(missing // searches)
                draft_options = replace(options, length=length, seed=rng.getrandbits(32))
                (drafts,) = model.drafter.draft(
                    [start], rows // searches, draft_options, posts, is_late, selection.variety
                )
                selection.add(drafts, missing)
        selection.choose(count - len(selection.chosen))
        empty_rounds = empty_rounds + 1 if count - len(selection.chosen) == missing else 0
        # What is still missing is looked for with less effort, and in longer drafts.
        rows = min(rows // 4, rows * (count - len(selection.chosen)) // count)
        length = room + 3
    if not selection.chosen:
        raise NothingToPost(selection.reasons)
    return sorted(selection.chosen, key=lambda choice: -choice.score)

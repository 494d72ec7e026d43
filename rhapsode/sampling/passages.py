"""Long samples that are chosen a post at a time, for a pipe whose far end has no model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rhapsode.sampling.generate import generate
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.posts import Drafter, Ranked, Start
from rhapsode.sampling.rng import Rng
from rhapsode.text.normalising import DOCUMENT_BREAK
from rhapsode.text.post_shape import ENOUGH
from rhapsode.text.segments import is_left_open
from rhapsode.text.variety import Variety

# The pruner takes the first whole post that is long enough, so that one gets most of the time.
_FIRST_SHARE = 0.75
_MOST_ROWS = 2048  # For one post.
_PASSAGES_AT_ONCE = 32
_MOST_FAILURES = 6  # Rounds in a row in which every draft was a copy.
_PRETRAINED_CONTEXT = 60  # Characters. A base reads no faster than it writes.
_PRETRAINED_ROUNDS = 3
_LAST_WORD = re.compile(r"(?<=\S)\s+\S*$")


@dataclass
class _Passage:
    prompt: str
    text: str  # With the prompt.
    post_start: int = 0  # Where the post that is under way begins.
    has_post: bool = False  # One that is whole, long enough and printed.
    failures: int = 0

    @property
    def written(self) -> int:
        return len(self.text) - len(self.prompt)


def write_passages(
    drafter: Drafter, prompts: Sequence[str], options: SamplingOptions, seconds: float, *, with_prompt: bool
) -> list[str]:
    """A text for each prompt, in about `seconds` of one core in all."""
    rows = min(drafter.rows_in(_FIRST_SHARE * seconds, drafter.usual_length * len(prompts)), _MOST_ROWS)
    if drafter.model.is_pretrained:
        return _single_posts(drafter, prompts, options, rows, with_prompt=with_prompt)
    writer = _Writer(drafter, prompts, options, with_prompt=with_prompt)
    # About two thirds of what a row drafts is kept.
    later_rows = min(drafter.rows_in((1 - _FIRST_SHARE) * seconds / 1.5, options.length * len(prompts)), rows)
    if rows > 1:
        # Without its prompt, the rest of the prompt's own post cannot be posted.
        while not with_prompt and writer.extend(lambda passage: not passage.post_start, later_rows):
            pass
        while writer.extend(lambda passage: not passage.has_post, rows):
            rows //= 2
    while later_rows > 1 and writer.extend(lambda _: True, later_rows):
        pass
    writer.fill()
    return [
        each.text[0 if with_prompt else len(each.prompt) : len(each.prompt) + options.length]
        for each in writer.passages
    ]


def _single_posts(
    drafter: Drafter, prompts: Sequence[str], options: SamplingOptions, rows: int, *, with_prompt: bool
) -> list[str]:
    """A base is too slow to fill a sample, so each is one post. It opens with its prompt, or follows it."""
    starts = [
        drafter.start(each if with_prompt else each[-_PRETRAINED_CONTEXT:], keep=with_prompt)
        for each in prompts
    ]
    first_leak = drafter.model.fingerprints.first_leak
    texts = [""] * len(prompts)
    variety = Variety(counts_closings=True)
    rng = Rng(options.seed)
    for _ in range(_PRETRAINED_ROUNDS):
        if not (missing := [at for at, text in enumerate(texts) if not text]):
            break
        draft_options = replace(
            options, length=min(drafter.usual_length, options.length), seed=rng.getrandbits(32)
        )
        found = drafter.draft([starts[at] for at in missing], max(rows, 1), draft_options)
        for at, drafts in zip(missing, found, strict=True):
            whole = [each for each in drafts if each.is_whole and not is_left_open(each.text)]
            whole = [each for each in whole if first_leak(f"{each.text}\n") is None]
            if best := max(whole, key=lambda each: each.score + variety.term(each.text), default=None):
                variety.add(best.text)
                # The breaks tell the pruner that it is whole, even with no stop.
                texts[at] = DOCUMENT_BREAK * (not with_prompt) + best.text + DOCUMENT_BREAK
    return texts


class _Writer:
    def __init__(
        self, drafter: Drafter, prompts: Sequence[str], options: SamplingOptions, *, with_prompt: bool
    ) -> None:
        self._drafter = drafter
        self._model = drafter.model
        self._options = options
        self._with_prompt = with_prompt
        self._variety = Variety()
        self._rng = Rng(options.seed)
        self.passages = [_Passage(each, each + self._model.gap_after(each)) for each in prompts]

    def extend(self, wants: Callable[[_Passage], bool], rows: int) -> bool:
        """Give each passage that wants one the best of so many drafts. False if none did."""
        going = [each for each in self._unfinished() if wants(each) and each.failures < _MOST_FAILURES]
        for at in range(0, len(going), _PASSAGES_AT_ONCE):
            batch = going[at : at + _PASSAGES_AT_ONCE]
            options = replace(
                self._options, length=self._drafter.usual_length, seed=self._rng.getrandbits(32)
            )
            found = self._drafter.draft(list(map(self._start, batch)), max(rows, 1), options)
            for passage, drafts in zip(batch, found, strict=True):
                self._take_best(passage, drafts)
        return bool(going)

    def fill(self) -> None:
        """What the seconds do not cover is sampled with no choice."""
        if not (going := self._unfinished()):
            return
        length = self._options.length - min(passage.written for passage in going)
        options = replace(self._options, length=length, seed=self._rng.getrandbits(32))
        prompts = [passage.text.rpartition(DOCUMENT_BREAK)[2] for passage in going]
        samples = generate(self._model, prompts, options, scored=False, whole_word=True)
        for passage, sample in zip(going, samples, strict=True):
            passage.text = (passage.text + sample.text)[: self._first_leak(passage, sample.text)]

    def _unfinished(self) -> list[_Passage]:
        return [passage for passage in self.passages if passage.written < self._options.length]

    def _start(self, passage: _Passage) -> Start:
        context = passage.text[: passage.post_start].rpartition(DOCUMENT_BREAK)[2]
        may_end = bool(passage.written) or not self._with_prompt
        return Start(context, passage.text[passage.post_start :], may_end=may_end)

    def _take_best(self, passage: _Passage, drafts: list[Ranked]) -> None:
        is_printed = self._with_prompt or passage.post_start > 0
        is_first = is_printed and not passage.has_post

        def merit(draft: Ranked) -> tuple[bool, bool, float]:
            if is_first:
                return draft.is_whole, len(draft.text) >= ENOUGH, draft.score + self._variety.term(draft.text)
            return draft.is_whole, True, draft.score

        for best in sorted(drafts, key=merit, reverse=True):
            # The next round takes a prompt's last word to be whole.
            text = best.draft.text if best.is_whole else _LAST_WORD.sub("", best.draft.text)
            if text and self._first_leak(passage, text) is None:
                passage.text += text
                passage.failures = 0
                if best.is_whole:
                    passage.post_start = len(passage.text)
                    passage.has_post |= is_printed and len(best.text) >= ENOUGH
                if is_first:
                    self._variety.add(best.text)
                return
        passage.failures += 1

    def _first_leak(self, passage: _Passage, more: str) -> int | None:
        """The sampler has checked `more`, but with only as much before it as the network read."""
        hidden = 0 if self._with_prompt else len(passage.prompt)
        leak = self._model.fingerprints.first_leak(passage.text[hidden:] + more, len(passage.text) - hidden)
        return None if leak is None else hidden + leak

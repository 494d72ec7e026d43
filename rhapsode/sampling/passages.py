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
from rhapsode.text.variety import Variety

# The pruner takes the first whole post that is long enough, so that one gets most of the time.
_FIRST_SHARE = 0.75
_MOST_ROWS = 2048  # For one post.
_PASSAGES_AT_ONCE = 32
_MOST_FAILURES = 6  # Rounds in a row in which every draft was a copy.
_PRETRAINED_CONTEXT = 60  # Characters. A base reads no faster than it writes.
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
    """A text for each prompt, in about `seconds` of one core in all.

    A pretrained model is too slow to fill `options.length`, so its text ends with its first whole post.
    """
    writer = _Writer(drafter, prompts, options, with_prompt=with_prompt)
    first_rows = min(drafter.rows_in(_FIRST_SHARE * seconds, drafter.usual_length * len(prompts)), _MOST_ROWS)
    # About two thirds of what a row drafts is kept.
    later_rows = drafter.rows_in((1 - _FIRST_SHARE) * seconds / 1.5, options.length * len(prompts))
    later_rows = min(later_rows, first_rows)
    is_pretrained = drafter.model.is_pretrained
    if first_rows > 1 or is_pretrained:
        # Without its prompt, the rest of the prompt's own post cannot be posted.
        while not with_prompt and writer.extend(lambda passage: not passage.post_start, later_rows):
            pass
        while writer.extend(lambda passage: not passage.has_post, first_rows):
            first_rows //= 2
    if not is_pretrained:
        while later_rows > 1 and writer.extend(lambda _: True, later_rows):
            pass
        writer.fill()
    return [
        each.text[0 if with_prompt else len(each.prompt) : len(each.prompt) + options.length]
        for each in writer.passages
    ]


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
        if self._model.is_pretrained:
            context = context[-_PRETRAINED_CONTEXT:]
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
                    passage.has_post |= is_printed and (len(best.text) >= ENOUGH or self._model.is_pretrained)
                if is_first:
                    self._variety.add(best.text)
                return
        passage.failures += 1

    def _first_leak(self, passage: _Passage, more: str) -> int | None:
        """The sampler has checked `more`, but with only as much before it as the network read."""
        hidden = 0 if self._with_prompt else len(passage.prompt)
        leak = self._model.fingerprints.first_leak(passage.text[hidden:] + more, len(passage.text) - hidden)
        return None if leak is None else hidden + leak

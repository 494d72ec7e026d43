"""Takes posts from ranked drafts, the best first. Only a draft that reaches the top is pruned or guarded."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import TYPE_CHECKING, NamedTuple

from rhapsode.text.normalising import DOCUMENT_BREAK, normalise
from rhapsode.text.variety import Variety
from rhapsode_bot.compose.candidates import EMPTY, CandidatePool
from rhapsode_bot.guards import COPY, Guards
from rhapsode_bot.lengths import Limit

if TYPE_CHECKING:  # They bring NumPy, which pruning without a model does not need.
    from rhapsode.sampling.posts import Drafter, Ranked

_CUT = {"cut short": -4.0}  # The term for a part of a draft.
_KEPT = 2000  # Drafts, and as many again for each hundred posts.
_MOST_HARMS = 20  # And one for each post. Then the model is taken to write nothing else.


class Choice(NamedTuple):
    text: str
    terms: dict[str, float]  # They add up to its score. docs/pruner.md says what each one is.
    drafts: int  # How many it was chosen from.

    @property
    def score(self) -> float:
        return sum(self.terms.values())

    @property
    def reason(self) -> str:
        """Why it was chosen, in one line."""
        terms = ", ".join(f"{name} {value:+.1f}" for name, value in self.terms.items() if round(value, 1))
        return f"Scored {self.score:.1f} among {self.drafts:,} drafts" + (f": {terms}." if terms else ".")

    def as_json(self) -> dict[str, object]:
        terms = {name: round(value, 2) + 0.0 for name, value in self.terms.items()}  # No "-0.0".
        return {"text": self.text, "score": round(self.score, 2), "terms": terms, "drafts": self.drafts}


class Selection:
    def __init__(
        self, drafter: "Drafter", limits: Sequence[Limit], guards: Guards, opening: str, recent: Sequence[str]
    ) -> None:
        self.chosen: list[Choice] = []
        self.reasons: Counter[str] = Counter()  # Why drafts were refused.
        self.variety = Variety(opening, recent, counts_closings=drafter.model.is_pretrained)
        self._drafter = drafter
        self._guards = guards
        self._opening = opening
        self._pool = CandidatePool(limits, guards, opening)
        self._drafts = 0
        self._harms = 0
        self._are_stanzas = False
        self._arrivals = count()  # Settles ties.
        # A heap. The first field is minus the score, with the variety as it was when last looked at.
        self._waiting: list[tuple[float, int, Ranked]] = []

    def add(self, drafts: Sequence["Ranked"], wanted: int) -> None:
        if not drafts:
            self.reasons[COPY] += 1  # A draft that copies is dropped as it is written.
        self._drafts += len(drafts)
        for draft in drafts:
            self._wait(draft if draft.is_whole else draft._replace(terms=draft.terms | _CUT))
        self._waiting = heapq.nsmallest(_KEPT + _KEPT * wanted // 100, self._waiting)

    def add_stanzas(self, stanzas: Sequence[str]) -> None:
        self._are_stanzas = True
        self._drafts += len(stanzas)
        for stanza in stanzas:
            if stanza:
                self._wait(self._drafter.rank_stanza(self._opening + stanza))
            else:
                self.reasons[EMPTY] += 1

    def choose(self, wanted: int) -> None:
        """Add up to so many to `chosen`."""
        before = len(self.chosen)
        acceptable = self._acceptable()
        while self._harms < _MOST_HARMS + before + wanted and (
            choices := list(islice(acceptable, before + wanted - len(self.chosen)))
        ):
            for choice, harm in zip(
                choices, self._guards.harms([each.text for each in choices]), strict=True
            ):
                if harm:
                    self.reasons[harm] += 1
                    self._harms += 1
                else:
                    self.chosen.append(choice)

    def _wait(self, draft: "Ranked", variety: float = 0.0) -> None:
        heapq.heappush(self._waiting, (-draft.score - variety, next(self._arrivals), draft))

    def _acceptable(self) -> Iterator[Choice]:
        """A score only falls as posts are chosen, so one that is up to date at the top is the best."""
        while self._waiting:
            key, _, draft = heapq.heappop(self._waiting)
            variety = self.variety.term(draft.text)
            text = normalise(draft.text)
            if -draft.score - variety > key:
                self._wait(draft, variety)
            elif not draft.is_whole:
                self._cut(draft)
            elif reason := self._pool.objection_to_whole(text, is_stanza=self._are_stanzas):
                self.reasons[reason] += 1
            else:
                self._pool.keep(text)
                self.variety.add(text)
                yield Choice(text, {**draft.terms, "variety": variety}, self._drafts)

    def _cut(self, draft: "Ranked") -> None:
        """The sampler knows that a draft begins whole, so the pruner need only find where it may end."""
        part, reason = self._pool.best_part(DOCUMENT_BREAK + draft.text, from_start=True)
        if reason:
            self.reasons[reason] += 1
        else:
            shorter = self._drafter.cut(draft, part, self._opening)
            self._wait(shorter._replace(terms=shorter.terms | _CUT))

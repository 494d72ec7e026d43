"""The one fake model: a real `Model` whose network is a table of which token follows which."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rhapsode.encodings import ENCODINGS
from rhapsode.encodings.characters import Characters
from rhapsode.model import Model
from rhapsode.network.layers import Layer
from rhapsode.network.sequential import Sequential
from rhapsode.record import Checkpoint, CorpusFacts, Training
from rhapsode.sampling.posts import Drafter
from rhapsode.sampling.sample import Sample
from rhapsode.sampling.search import Draft
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import BOUNDARY, Cleaning
from rhapsode.text.post_shape import shape_of

_OPENINGS = ["And", "But", "Now", "When", "So", "Then", "Yet", "Here"]
_WHO = ["I", "you", "we", "they", "shepherds", "rivers", "children", "sailors"]
_DO = ["see", "love", "follow", "remember", "keep", "loved", "followed", "find", "carry", "carried"]
_HOW = ["", "", "cold", "silver", "quiet", "old", "golden", "running", "forgotten"]
_WHAT = (
    "night light sight delight height flight day way bay spray clay hay sea tree bee key knee snow foe crow "
    "glow bow rain plain chain pain grain lane hill mill will rill skill trees bees keys seas orange zorblat"
)


def poems(count=150):
    rng = random.Random(1)

    def line():
        words = [rng.choice(each) for each in (_OPENINGS, _WHO, _DO, ["the", "the", "my", "that"], _HOW)]
        more = rng.choice(["", "", "", " of it", " with you"])
        return " ".join(filter(None, words)) + f" {rng.choice(_WHAT.split())}{more}{rng.choice(',,.;!')}"

    def stanza():
        return "\n".join(line() for _ in range(4))

    return [f"SONG {number}\n\n{stanza()}\n\n{stanza()}" for number in range(count)]


def facts_for(texts, **changes):
    plain = CorpusFacts("prose", sum(map(len, texts)), len(texts), "", False, False, False, 0.0, [])
    facts = replace(plain, **changes)
    separator, lengths = shape_of(texts, has_documents=facts.has_documents, is_word_list=facts.is_word_list)
    return replace(facts, post_separator=separator, post_lengths=lengths)


def bigram_model(name, encoding, logits, texts, *, lower_case=False, **facts):
    """`logits` is (tokens, tokens): a row for the token before."""
    output = {"kernel": np.eye(len(logits), dtype=np.float32), "bias": np.zeros(len(logits), np.float32)}
    network = Sequential([Layer("embedding", {}, {"table": logits}), Layer("output", {}, output)])
    training = Training("default", name, logits.size, {}, [Checkpoint(1, 1, 1, 1, 1, 2)], 0, 1.0, False)
    cleaning = Cleaning(lower_case=lower_case)
    return Model(encoding, cleaning, network, Fingerprints.of(texts), facts_for(texts, **facts), training)


def chain(follows, corpus="nothing here", **facts):
    """`follows` maps a character to those that may come next, all equally likely."""
    encoding = Characters.learn("".join([*follows, *follows.values()]))
    logits = np.full((len(encoding.pieces),) * 2, -30, np.float32)
    for before, after in follows.items():
        logits[encoding.ids[before], encoding.encode(after)] = 0
    return bigram_model("onehot", encoding, logits, [corpus], **facts)


def counted_model(texts, encoding="word", size=400, *, lower_case=False):
    """The table is counted from `texts`."""
    texts = [Cleaning(lower_case=lower_case).apply(text) for text in texts]
    text = BOUNDARY.join([*texts, ""])
    learnt = ENCODINGS[encoding].learn(text, size)
    ids = learnt.encode(text).astype(int)
    counts = np.full((len(learnt.pieces),) * 2, 1e-3, np.float32)
    np.add.at(counts, (np.roll(ids, 1), ids), 1)
    facts = {"kind": "verse", "has_documents": True}
    return bigram_model(encoding, learnt, np.log(counts), texts, lower_case=lower_case, **facts)


def plan_of(text, preset, encoding, *, grams=None, **options):
    """A minute's training on `text`, all of which is learnt."""
    from rhapsode_train.plan import make_plan
    from rhapsode_train.request import Request
    from rhapsode_train.settings import Overrides

    overrides = Overrides(**options)
    request = Request(
        path=Path("m.h5"), asked_preset=preset, asked_encoding=encoding, overrides=overrides, minutes=1
    )
    texts = [text, text]  # One to learn and one to hold out.
    plan = make_plan(request, texts, facts_for([text], has_documents=True))
    if grams:
        settings = replace(plan.settings, grams=True)
        plan = replace(plan, settings=settings, layers=request.preset.layers(settings, encoding))
    return plan


class _ScriptedDrafter(Drafter):
    def draft(self, starts, rows, options, *_, **__):
        """The model never ends a post. After a context, the script's first line finishes that."""
        (start,) = starts
        samples = self.model.generate(start.context + start.opening, min(rows, 16), options)
        texts = [each.text.partition("\n")[2] if start.context else each.text for each in samples]
        return [[self.rank(start.opening, Draft(text, is_whole=False)) for text in texts]]


@dataclass(frozen=True)
class ScriptedModel(Model):
    """For tests of what follows sampling: `script(prompt, count)` gives the samples."""

    script: Callable
    prompts: list = field(default_factory=list)  # Those that it was given.

    @property
    def drafter(self):
        return _ScriptedDrafter.of(self, 0)

    def gap_after(self, prompt):
        return ""

    def generate(self, prompt, count, options, **_):
        self.prompts.append(prompt)
        return [Sample(text) for text in self.script(prompt, count)]


def scripted(script, corpus, *, running=False, **facts):
    model = chain({"\n": "\n"}, corpus, **facts)
    return ScriptedModel(
        **vars(model) | {"training": replace(model.training, running=running)}, script=script
    )

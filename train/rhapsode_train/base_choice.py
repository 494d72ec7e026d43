"""Whether a run starts from a pretrained base, and from which."""

from dataclasses import replace
from functools import partial

from rhapsode.console import say
from rhapsode.text.language import is_english
from rhapsode_corpora import Corpus
from rhapsode_train import bases, resources
from rhapsode_train.facts import facts_of
from rhapsode_train.request import Request

_BIBLES = {"kjv", "kralicka"}


def with_named_base(request: Request, name: str | None) -> Request:
    """Or with the default one, where no name is given."""
    check_room = partial(resources.check_room, folder=request.path.parent)
    return replace(request, asked_encoding=None, base=bases.load(name or bases.DEFAULT, check_room))


def with_default_base(request: Request, corpus: Corpus) -> Request:
    """The request as it is, unless the corpus is English sentences and the default base can be had."""
    if set(request.sources) <= _BIBLES or not is_english("\n".join(corpus.texts)):
        return request
    if facts_of(corpus.texts, corpus.kind).is_word_list:
        return request
    try:
        return with_named_base(request, None)
    except bases.MissingBase:
        say(f"{bases.DEFAULT} cannot be fetched, so this model starts from nothing and will write worse.")
        return replace(request, force=False)  # Nobody asked for this to replace a better one.

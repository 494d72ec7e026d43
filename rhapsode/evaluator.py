"""How well a network predicts a text. Every token is charged for, from the tokens before it alone."""

import math
from dataclasses import dataclass

import numpy as np

from rhapsode.arrays import Ids
from rhapsode.encodings import Encoding
from rhapsode.network.network import Network
from rhapsode.parallel import parallel_map

_STREAMS = 128  # Stretches of the text that are scored side by side.
_WARM_UP = 128  # Tokens that each stream first reads, unscored, from the stretch before its own.
_SHORTEST_STREAM = 512


@dataclass(frozen=True)
class Score:
    bits_per_char: float
    characters: int
    tokens: int
    perplexity: float  # Of a token, known or not. Only `bits_per_char` pays to spell an unknown one.
    accuracy: float  # The share of tokens that were the likeliest.
    unknown_share: float


def score(network: Network, encoding: Encoding, text: str, opening: int) -> Score:
    """Score `text` as it follows the token `opening`."""
    ids = encoding.encode(text)
    nats, hits = _negative_log_likelihood(network, ids, opening)
    unknown = np.array([not piece for piece in encoding.pieces])[ids].mean()
    return Score(
        bits_per_char=(nats / math.log(2) + encoding.spelling_bits(text)) / len(text),
        characters=len(text),
        tokens=len(ids),
        perplexity=math.exp(min(nats / len(ids), 700)),
        accuracy=hits / len(ids),
        unknown_share=float(unknown),
    )


def _negative_log_likelihood(network: Network, ids: Ids, opening: int) -> tuple[float, int]:
    """The total of -ln p over `ids`, and how many were the network's first choice."""
    rows = 1 if network.uses_all_cores else max(1, min(_STREAMS, len(ids) // _SHORTEST_STREAM))
    warm_up = 0 if rows == 1 else network.window or _WARM_UP
    stride = math.ceil((len(ids) - warm_up) / rows)
    inputs = np.concatenate([np.array([opening], np.int32), ids])

    def read(firsts: Ids) -> tuple[float, int]:
        state, nats, hits = network.start(len(firsts)), 0.0, 0
        chunk = max(1, (128 if network.window or network.uses_all_cores else 512) // len(firsts))
        for start in range(0, warm_up + stride, chunk):
            offsets = np.arange(start, min(start + chunk, warm_up + stride))
            places = firsts + offsets  # (rows, time)
            # The first stream has nothing before it, so its warm-up is scored too.
            scored = ((offsets >= warm_up) | (firsts == 0)) & (places < len(ids))
            with np.errstate(all="ignore"):  # A network that has run away gives NaN, which training reports.
                logits = state.step(inputs.take(places, mode="clip"))
                logits, targets = logits[scored], ids[places[scored]]
                hits += int((logits.argmax(1) == targets).sum())
                logits -= logits.max(1, keepdims=True)
                chosen = logits[np.arange(len(targets)), targets]
                nats += float((np.log(np.exp(logits).sum(1)) - chosen).sum(dtype=np.float64))
        return nats, hits

    totals = parallel_map(read, np.array_split(np.arange(rows)[:, None] * stride, min(rows, 2)))
    return sum(nats for nats, _ in totals), sum(hits for _, hits in totals)

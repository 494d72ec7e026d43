"""What a model file says about its corpus and its training. None of it is text of the corpus."""

from dataclasses import dataclass, field

MOST_HELD_OUT = 30_000  # Characters, unless a preset says otherwise. More would only slow each checkpoint.


@dataclass(frozen=True)
class CorpusFacts:
    kind: str
    characters: int
    documents: int
    digest: str  # SHA-256, by which --resume knows the corpus again.
    has_documents: bool  # Enough of them, and short enough, to learn where one begins and ends.
    counts_lines: bool  # Numbered lines run in sequence.
    is_word_list: bool  # A word a line, such as names: new words are the whole point.
    repetition: float  # The mean ratio of repeated words in passages of about a sample's length.
    pattern: list[int]  # One passage's words as ranks, for its repetition grid.
    # The fields of `text.post_shape.PostShape`. Format 1 has neither.
    post_separator: str = ""
    post_lengths: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    seconds: float
    steps: int
    epochs: float
    training_bits: float  # A character, since the checkpoint before.
    held_out_bits: float  # A character.
    perplexity: float  # A held-out token.


@dataclass(frozen=True)
class Base:
    """The pretrained model that training started from."""

    name: str  # On the Hugging Face hub, or a folder's.
    revision: str
    licence: str
    parameters: int


@dataclass(frozen=True)
class Training:
    preset: str
    encoding: str
    parameters: int
    settings: dict[str, int | float | str | bool]
    history: list[Checkpoint]
    kept: int  # The place in `history` of the weights that the file holds.
    progress: float  # How far through its schedule the run had come, from 0 to 1.
    running: bool  # Saved along the way: a better model is about to replace it.
    base: Base | None = None
    sources: list[str] = field(default_factory=list)  # The corpus's bare file names. Format 1 has none.

    @property
    def checkpoint(self) -> Checkpoint:
        return self.history[self.kept]

    @property
    def size(self) -> int:
        """The network's parameters. With a base, `parameters` counts only those that were trained."""
        return self.base.parameters if self.base else self.parameters

    @property
    def held_out_amount(self) -> tuple[object, object]:
        """Scores on one corpus are of the same text only if this is the same."""
        return self.settings.get("held_out"), self.settings.get("most_held_out", MOST_HELD_OUT)

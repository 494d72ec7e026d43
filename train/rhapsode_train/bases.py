"""A pretrained base, from the Hugging Face hub or a folder, as layers and an encoding."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rhapsode import hub
from rhapsode.arrays import Array
from rhapsode.encodings.base import BOUNDARY_ID
from rhapsode.encodings.pretrained import Pretrained
from rhapsode.errors import ModelError, RhapsodeError, UsageError
from rhapsode.network.layers import Layer
from rhapsode.network.llama.quantised import BLOCK
from rhapsode.record import Base

DEFAULT = "HuggingFaceTB/SmolLM2-360M"
SMALLER = "HuggingFaceTB/SmolLM2-135M"
_REVISIONS = {
    DEFAULT: "f8027fd0eaeea54caa13c31d31b9fdc459c38b49",
    SMALLER: "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
}
_USUAL = {"hidden_act": "silu", "attention_bias": False, "mlp_bias": False}
_BLOCK_TENSORS = {
    "attention_norm": ["input_layernorm"],
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "merge": ["self_attn.o_proj"],
    "mlp_norm": ["post_attention_layernorm"],
    "gate": ["mlp.gate_proj"],
    "up": ["mlp.up_proj"],
    "down": ["mlp.down_proj"],
}


@dataclass(frozen=True)
class PretrainedBase:
    record: Base
    encoding: Pretrained
    layers: list[Layer]  # With the base's own floats, read from its files when they are asked for.


class MissingBase(UsageError):
    """The base is not to be had, and nothing of it was downloaded."""


def load(name: str, check_size: Callable[[int], None] = lambda _: None) -> PretrainedBase:
    """`check_size` gets the count of parameters before the weights are downloaded."""
    files = _Files(name)
    with _refusing_damage(name):
        config = _config(name, json.loads(files.get("config.json").read_bytes()))
        check_size(_count_parameters(config))
        start, end = (_first(config[f"{each}_token_id"]) for each in ("bos", "eos"))
        encoding = Pretrained.of(files.get("tokenizer.json").read_text("utf-8"), end, config["vocab_size"])
        encoding.encode("A tokenizer that cannot be used fails here.")
        layers = _layers(config, _Tensors(files.weights()), end if start is None else start, end)
        record = Base(files.name, files.revision or "", files.licence(), _count_parameters(config))
    return PretrainedBase(record, encoding, layers)


class _Files:
    def __init__(self, name: str) -> None:
        self._name = name
        self._folder = Path(name) if Path(name).is_dir() else None
        self.name = self._folder.resolve().name if self._folder else name  # No private path is stored.
        self.revision = None if self._folder else _REVISIONS.get(name)

    def get(self, file: str) -> Path:
        if found := self._find(file):
            return found
        if self._folder:
            raise MissingBase(f"{self._name} has no {file}. Name a folder that holds a Llama-shaped model.")
        raise MissingBase(
            f"{self._name} is not a folder, and its {file} cannot be had from the Hugging Face hub. "
            "Check the name and the connection."
        )

    def weights(self) -> list[Path]:
        """Only safetensors are read, because the other formats can hold code."""
        single = "model.safetensors"
        index = None if self._find(single) else self._find(f"{single}.index.json")
        names = sorted(set(json.loads(index.read_bytes())["weight_map"].values())) if index else [single]
        paths = [self.get(Path(name).name) for name in names]
        for path in paths:
            hub.verify(path)
        return paths

    def licence(self) -> str:
        from huggingface_hub import metadata_load

        if card := self._find("README.md"):
            with suppress(Exception):  # Anyone may have written it, in any way.
                return str(metadata_load(card)["license"])
        return "unknown"

    def _find(self, file: str) -> Path | None:
        if self._folder:
            return self._folder / file if (self._folder / file).is_file() else None
        try:
            path = hub.fetch(self._name, file, self.revision)
        except hub.NotOnHub:
            return None
        self.revision = path.parent.name  # The cache's folder is named by the commit.
        return path


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (RhapsodeError, MemoryError):
        raise
    except Exception as error:  # safetensors and tokenizers raise plain Exception.
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0][:120]
        raise ModelError(f"The base {name} is damaged ({reason}). Delete it, and fetch it again.") from error


def _config(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """With the defaults that a Llama's config.json may leave out."""
    advice = f"Name a Llama-shaped model, such as {DEFAULT}."
    if given.get("model_type") != "llama":
        raise UsageError(f"{name} has the shape {given.get('model_type', 'of no known model')}. {advice}")
    heads = given["num_attention_heads"]
    config = {"num_key_value_heads": heads, "head_dim": given["hidden_size"] // heads, "bos_token_id": None}
    config |= {"rms_norm_eps": 1e-6, "rope_theta": 10_000.0, "tie_word_embeddings": False, **_USUAL}
    config |= {key: value for key, value in given.items() if value is not None}
    config |= config.get("rope_parameters") or config.get("rope_scaling") or {}
    config["rope_type"] = config.get("rope_type") or config.get("type") or "default"
    unusual = {key: config[key] != usual for key, usual in _USUAL.items()} | {
        "rope_type": config["rope_type"] not in ("default", "linear", "llama3"),
        "quantization_config": "quantization_config" in config,
        "hidden_size": config["hidden_size"] % BLOCK,
        "intermediate_size": config["intermediate_size"] % BLOCK,
        "head_dim": config["head_dim"] % 16 or config["head_dim"] * heads % BLOCK,
    }
    if key := next((key for key, is_unusual in unusual.items() if is_unusual), None):
        raise UsageError(f"{name} has a {key} that Rhapsode cannot run. {advice}")
    return config


def _first(token: Any) -> Any:
    return token[0] if isinstance(token, list) else token


def _shapes(config: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    """Of one block's weights."""
    width, inner = config["hidden_size"], config["intermediate_size"]
    queries, keys = (
        config[each] * config["head_dim"] for each in ("num_attention_heads", "num_key_value_heads")
    )
    return {
        "attention_norm": (width,),
        "qkv": (queries + 2 * keys, width),
        "merge": (width, queries),
        "mlp_norm": (width,),
        "gate": (inner, width),
        "up": (inner, width),
        "down": (width, inner),
    }


def _count_parameters(config: dict[str, Any]) -> int:
    tables = (1 if config["tie_word_embeddings"] else 2) * config["vocab_size"] * config["hidden_size"]
    return int(tables + config["num_hidden_layers"] * sum(map(math.prod, _shapes(config).values())))


class _Tensors:
    def __init__(self, paths: list[Path]) -> None:
        import ml_dtypes  # noqa: F401  (It teaches NumPy bfloat16.)
        from safetensors import safe_open

        self._open: Callable[[Path], Any] = lambda path: safe_open(path, "numpy")
        self._places = {name: path for path in paths for name in self._names(path)}

    def _names(self, path: Path) -> list[str]:
        file: Any = self._open(path)
        return list(file.keys())

    def reader(self, names: list[str], shape: tuple[int, ...]) -> Callable[[], Array]:
        """For these tensors end to end. A file is opened for each read, or all of it would stay in memory."""
        places = [(f"{name}.weight", self._places[f"{name}.weight"]) for name in names]
        shapes = [self._open(path).get_slice(name).get_shape() for name, path in places]
        if (sum(each[0] for each in shapes), *shapes[0][1:]) != shape:
            raise ValueError(f"{names[0]} does not have the shape that config.json gives")
        return lambda: np.concatenate([self._open(path).get_tensor(name) for name, path in places])


class _Unread(Mapping[str, Array]):
    def __init__(self, readers: dict[str, Callable[[], Array]]) -> None:
        self._readers = readers

    def __getitem__(self, name: str) -> Array:
        return self._readers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)


def _layers(config: dict[str, Any], tensors: _Tensors, start: int, end: int) -> list[Layer]:
    """The boundary is read as the base's `start` of a text, and predicted as its `end`."""
    width, size = config["hidden_size"], config["vocab_size"]
    order = np.arange(size)
    order[[BOUNDARY_ID, end]] = end, BOUNDARY_ID
    table = tensors.reader(["model.embed_tokens"], (size, width))
    embedding = {
        "table": lambda: table()[order],
        "boundary": lambda: table()[start].astype(np.float32),
        "frequencies": lambda: _frequencies(config),
    }
    output = {"norm": tensors.reader(["model.norm"], (width,)), "bias": lambda: np.zeros(size, np.float32)}
    if not config["tie_word_embeddings"]:
        head = tensors.reader(["lm_head"], (size, width))
        output["table"] = lambda: head()[order]
    epsilon = {"epsilon": config["rms_norm_eps"]}
    heads = {"heads": config["num_attention_heads"], "key_value_heads": config["num_key_value_heads"]}

    def block(number: int) -> Layer:
        readers = {
            name: tensors.reader([f"model.layers.{number}.{each}" for each in _BLOCK_TENSORS[name]], shape)
            for name, shape in _shapes(config).items()
        }
        return Layer("llama_block", heads | epsilon, _Unread(readers))

    return [
        Layer("llama_embedding", {}, _Unread(embedding)),
        *map(block, range(config["num_hidden_layers"])),
        Layer("llama_output", epsilon, _Unread(output)),
    ]


def _frequencies(config: dict[str, Any]) -> Array:
    """Of rotary position embedding, in radians a token."""
    frequencies: Array = config["rope_theta"] ** -(np.arange(0, config["head_dim"], 2) / config["head_dim"])
    unscaled: Any = float(config["rope_type"] == "default")  # The share of each that is not slowed.
    if config["rope_type"] == "llama3":
        turns = frequencies * config["original_max_position_embeddings"] / (2 * math.pi)
        unscaled = np.interp(turns, [config["low_freq_factor"], config["high_freq_factor"]], [0, 1])
    scaled: Array = frequencies * (unscaled + (1 - unscaled) / config.get("factor", 1))
    return scaled.astype(np.float32)

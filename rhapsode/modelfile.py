"""A model as one HDF5 file of plain data. docs/file-formats.md describes it."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rhapsode.arrays import Array
from rhapsode.encodings import ENCODINGS
from rhapsode.errors import ModelError
from rhapsode.model import Model
from rhapsode.network.layers import Layer
from rhapsode.network.sequential import KINDS, Sequential
from rhapsode.record import Checkpoint, CorpusFacts, Training
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import Cleaning

FORMAT = 1
_TRAIN = "rhapsode train MODEL CORPUS"


def model_path(path: str | os.PathLike[str]) -> Path:
    name = os.fspath(path)
    return Path(name if name.endswith(".h5") else f"{name}.h5")


def write(path: Path, model: Model, optimiser: Mapping[str, Array]) -> None:
    """Replace the file in one step, so that a reader or a crash never meets half a model."""
    description = {
        "vocabulary": asdict(model.encoding),
        "cleaning": asdict(model.cleaning),
        "layers": [{"kind": layer.kind, "options": layer.options} for layer in model.network.layers],
        "window": model.network.window,
        "corpus": asdict(model.corpus),
        "training": asdict(model.training),
    }
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with unfinished.open("w+b") as stream:
            with h5py.File(stream, "w") as file:
                file.attrs["rhapsode_format"] = FORMAT
                _put(file, {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)})
                for index, layer in enumerate(model.network.layers):
                    _put(file.create_group(f"layers/{index}"), layer.weights)
                _put(file.create_group("fingerprints"), model.fingerprints.arrays())
                _put(file.create_group("optimiser"), optimiser)
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Model:
    with _opened(path) as file:
        description = json.loads(file["description"][()].tobytes())
        layers = [
            Layer(layer["kind"], layer["options"], _get(file[f"layers/{index}"]))
            for index, layer in enumerate(description["layers"])
        ]
        training = description["training"]
        if training["encoding"] not in ENCODINGS or not {layer.kind for layer in layers} <= KINDS:
            raise ModelError(f"{path} was made by a newer Rhapsode. Upgrade to open it.")
        return Model(
            encoding=ENCODINGS[training["encoding"]](**description["vocabulary"]),
            cleaning=Cleaning(**description["cleaning"]),
            network=Sequential(layers, description["window"]),
            fingerprints=Fingerprints(**_get(file["fingerprints"])),
            corpus=CorpusFacts(**description["corpus"]),
            training=Training(**training | {"history": [Checkpoint(**each) for each in training["history"]]}),
        )


def read_optimiser(path: Path) -> dict[str, Array]:
    """What only --resume needs."""
    with _opened(path) as file:
        return _get(file["optimiser"])


@contextmanager
def _opened(given: str | os.PathLike[str]) -> Iterator[Any]:
    # The name with .h5 comes first, because PREFIX often names the corpus beside the model too.
    path = next((each for each in (model_path(given), Path(given)) if each.is_file()), None)
    if path is None and Path(given).is_dir():
        raise ModelError(f"{given} is a folder. Name a model file, which ends in .h5.")
    if path is None:
        raise ModelError(
            f"There is no model at {model_path(given)}. Make one with 'make train' or '{_TRAIN}'."
        )
    with path.open("rb") as stream:
        try:
            with h5py.File(stream, "r") as file:
                _check_format(path, file)
                yield file
        except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
            raise ModelError(
                f"{path} is not a Rhapsode model, or is damaged. Copy it again, or run '{_TRAIN}'."
            ) from error


def _check_format(path: Path, file: Any) -> None:
    version = file.attrs.get("rhapsode_format")
    if version is None and ({"layer_names", "model_config", "nb_layers"} & set(file.attrs)):
        raise ModelError(
            f"{path} is a Keras file, as VybliBibli21Bot wrote them, and lacks its alphabet. "
            "Train again with 'train-rnn.py --train PREFIX CORPUS': it takes five minutes."
        )
    if file.attrs["rhapsode_format"] > FORMAT:
        raise ModelError(f"{path} has format {version}, made by a newer Rhapsode. Upgrade to open it.")


def _put(group: Any, arrays: Mapping[str, Array]) -> None:
    for name, array in arrays.items():
        # With a checksum, a damaged file is refused. Without one it would load and write nonsense.
        group.create_dataset(name, data=array, fletcher32=bool(array.ndim and array.size))


def _get(group: Any) -> dict[str, Array]:
    return {name: np.asarray(dataset[()]) for name, dataset in group.items()}

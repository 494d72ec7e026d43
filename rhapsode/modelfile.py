"""A model as one HDF5 file of plain data. docs/file-formats.md describes it."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rhapsode.arrays import Array
from rhapsode.encodings import ENCODINGS
from rhapsode.errors import ModelError, RhapsodeError
from rhapsode.model import Model
from rhapsode.network.kinds import KINDS, network_of
from rhapsode.network.layers import Layer
from rhapsode.record import Base, Checkpoint, CorpusFacts, Training
from rhapsode.text.fingerprints import Fingerprints
from rhapsode.text.normalising import Cleaning

FORMAT = 2
_TRAIN = "rhapsode train MODEL CORPUS"


def model_path(path: str | os.PathLike[str]) -> Path:
    """The file that training writes for this name."""
    name = os.fspath(path)
    return Path(name if name.endswith(".h5") else f"{name}.h5")


def locate(path: str | os.PathLike[str]) -> Path:
    """The file that `read` opens. The name with .h5 comes first: PREFIX often names the corpus too."""
    return next((each for each in (model_path(path), Path(path)) if each.is_file()), model_path(path))


def write(path: Path, model: Model, optimiser: Mapping[str, Array]) -> None:
    """Replace the file in one step, so that a reader or a crash never meets half a model."""
    groups = {f"layers/{index}": layer.weights for index, layer in enumerate(model.network.layers)}
    groups |= {"fingerprints": model.fingerprints.arrays(), "optimiser": optimiser}
    description = {
        "vocabulary": asdict(model.encoding),
        "cleaning": asdict(model.cleaning),
        "layers": [{"kind": layer.kind, "options": layer.options} for layer in model.network.layers],
        "window": model.network.window,
        "corpus": asdict(model.corpus),
        "training": asdict(model.training),
    }
    _remove_leftovers(path)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with unfinished.open("w+b") as stream:
            # From version 1.10 on, HDF5 has checksums for its own structures.
            with h5py.File(stream, "w", libver=("v110", "v110")) as file:
                file.attrs["rhapsode_format"] = FORMAT
                checksums = {name: _put(file.create_group(name), arrays) for name, arrays in groups.items()}
                encoded = np.frombuffer(json.dumps(description | {"checksums": checksums}).encode(), np.uint8)
                file.attrs["checksum"] = _put(file, {"description": encoded})["description"]
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise ModelError(
            f"{path} cannot be written: {error.strerror}. Free some space, or choose another folder."
        ) from error
    finally:
        unfinished.unlink(missing_ok=True)


def _remove_leftovers(path: Path) -> None:
    """What writers that were killed left of this model, or of any other in its folder."""
    import psutil

    for leftover in path.parent.glob(".*.h5.*.part"):
        writer = leftover.suffixes[-2][1:]
        if writer.isdigit() and not psutil.pid_exists(int(writer)):
            leftover.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Model:
    file = _File(path)
    description = file.description
    with file.refusing_damage():
        training = description["training"]
        if (
            training["encoding"] not in ENCODINGS
            or not {each["kind"] for each in description["layers"]} <= KINDS
        ):
            raise ModelError(f"{path} was made by a newer Rhapsode. Upgrade to open it.")
        base = Base(**training["base"]) if training.get("base") else None
        # A base's weights are hundreds of megabytes, so they stay in the file until they are used.
        layers = [
            Layer(each["kind"], each["options"], weights if base else dict(weights))
            for index, each in enumerate(description["layers"])
            for weights in [_StoredArrays(file, f"layers/{index}")]
        ]
        history = [Checkpoint(**each) for each in training["history"]]
        return Model(
            encoding=ENCODINGS[training["encoding"]](**description["vocabulary"]),
            cleaning=Cleaning(**description["cleaning"]),
            network=network_of(layers, description["window"]),
            fingerprints=Fingerprints(**_StoredArrays(file, "fingerprints")),
            corpus=CorpusFacts(**description["corpus"]),
            training=Training(**training | {"history": history, "base": base}),
        )


def read_optimiser(path: Path) -> dict[str, Array]:
    """What only --resume needs."""
    return dict(_StoredArrays(_File(path), "optimiser"))


class _File:
    """An open model file. It goes on reading the same model when training puts a new one in its place."""

    def __init__(self, given: str | os.PathLike[str]) -> None:
        self._path = locate(given)
        if not self._path.is_file() and Path(given).is_dir():
            raise ModelError(f"{given} is a folder. Name a model file, which ends in .h5.")
        if not self._path.is_file():
            raise ModelError(f"There is no model at {self._path}. Make one with 'make train' or '{_TRAIN}'.")
        self._path.open("rb").close()  # A lack of permission is not damage.
        with self.refusing_damage():
            self._hdf5 = h5py.File(self._path, "r", locking=False)
            # Format 1 has HDF5's own checksums, of the arrays' contents alone.
            checksum = self._hdf5.attrs["checksum"] if self._format() > 1 else None
            self.description = json.loads(self.array("description", checksum).tobytes())

    def checksums(self, group: str) -> Mapping[str, int | None]:
        with self.refusing_damage():
            stored = self.description.get("checksums")
            return stored[group] if stored else dict.fromkeys(self._hdf5[group])

    def array(self, name: str, checksum: int | None) -> Array:
        with self.refusing_damage():
            array = np.asarray(self._hdf5[name][()])
            if checksum not in (None, _checksum(array)):
                raise ValueError(f"{name} does not match its checksum")
            return array

    @contextmanager
    def refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except RhapsodeError:
            raise
        except Exception as error:  # Damage can make HDF5 raise any kind.
            raise ModelError(
                f"{self._path} is not a Rhapsode model, or is damaged. Copy it again, or run '{_TRAIN}'."
            ) from error

    def _format(self) -> int:
        attributes = self._hdf5.attrs
        if "rhapsode_format" not in attributes and {"layer_names", "model_config", "nb_layers"} & set(
            attributes
        ):
            raise ModelError(
                f"{self._path} is a Keras file, as VybliBibli21Bot wrote them, and lacks its alphabet. "
                "Train again with 'train-rnn.py --train PREFIX CORPUS': it takes five minutes."
            )
        if (version := int(attributes["rhapsode_format"])) > FORMAT:
            raise ModelError(
                f"{self._path} has format {version}, made by a newer Rhapsode. Upgrade to open it."
            )
        return version


class _StoredArrays(Mapping[str, Array]):
    """One group's arrays. Each is read and checked whenever it is asked for."""

    def __init__(self, file: _File, group: str) -> None:
        self._file = file
        self._group = group
        self._checksums = file.checksums(group)

    def __getitem__(self, name: str) -> Array:
        return self._file.array(f"{self._group}/{name}", self._checksums[name])

    def __contains__(self, name: object) -> bool:
        return name in self._checksums

    def __iter__(self) -> Iterator[str]:
        return iter(self._checksums)

    def __len__(self) -> int:
        return len(self._checksums)


def _put(group: Any, arrays: Mapping[str, Array]) -> dict[str, int]:
    """Gives their checksums."""
    checksums = {}
    for name, array in arrays.items():
        checksums[name] = _checksum(array)
        group.create_dataset(name, data=array)
    return checksums


def _checksum(array: Array) -> int:
    kind = f"{array.dtype.str}{array.shape}".encode()
    return zlib.crc32(np.ascontiguousarray(array).data, zlib.crc32(kind))

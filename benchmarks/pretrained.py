"""A pretrained base beside GPT-2, PEFT, transformers and llama.cpp, on archives of posts.

PEER names the Python of an environment that can run peer.py. llama.cpp is timed where it is on PATH.
"""

import json
import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

import markovify
import numpy as np

import interfaces
import rhapsode
import rhapsode_corpora
from measuring import WORK, Texts, run, table, written
from rhapsode import evaluator
from rhapsode.network.layers import Layer
from rhapsode.network.llama.network import Llama
from rhapsode.network.llama.quantised import quantised
from rhapsode.network.network import prefilled
from rhapsode.sampling import sampler
from rhapsode.sampling.constraints import TextConstraint
from rhapsode.sampling.options import SamplingOptions
from rhapsode.sampling.rng import Rng
from rhapsode_train import bases

_GPT_2 = "openai-community/gpt2"
_POSTS = 100  # For a blind reading.
_TOKENS = 48  # Of each row, when sampling is timed.


def _peer(*arguments: object) -> dict[str, Any]:
    if "PEER" not in os.environ:
        raise SystemExit("Set PEER to a Python that has torch, transformers, peft and gguf.")
    command = [os.environ["PEER"], "-P", Path(__file__).with_name("peer.py"), *map(str, arguments)]
    answer: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return answer


def _posts_in(path: Path) -> list[str]:
    return rhapsode_corpora.read([path]).texts


def _peer_tuned(texts: Texts, name: str, posts: int = 0) -> dict[str, Any]:
    result = WORK / f"{texts.name}-{Path(name).name}.json"
    if not result.exists():
        train, test = (
            written(f"{each.stem}.json", json.dumps(_posts_in(each))) for each in (texts.train, texts.test)
        )
        result.write_text(json.dumps(_peer("tune", name, train, test, 300, posts)))
    return dict(json.loads(result.read_text()))


def _tuned(texts: Texts, minutes: float, base: str = bases.DEFAULT) -> tuple[Path, dict[str, float]]:
    model = WORK / f"{texts.name}-{Path(base).name}-{minutes:g}.h5"
    if not (result := model.with_suffix(".json")).exists():
        cost = run("rhapsode", "train", model, texts.train, "--base", base, "--minutes", minutes, "--force")
        loaded = rhapsode.load(model)
        figures = {
            "seconds": cost.seconds,
            "megabytes": cost.megabytes,
            "epochs": loaded.training.checkpoint.epochs,
        }
        result.write_text(json.dumps(figures | {"bits": loaded.score(_posts_in(texts.test)).bits_per_char}))
    return model, json.loads(result.read_text())


def learning(archives: list[Texts]) -> None:
    """PEFT runs on the smallest archive only."""

    def ours(texts: Texts, minutes: float) -> list[str]:
        model, figures = _tuned(texts, minutes)
        size = model.stat().st_size / 1e6
        cost = f"{figures['seconds']:.0f} s, {figures['megabytes']:,.0f} MB, file {size:.0f} MB"
        return [
            texts.name,
            f"Rhapsode, {minutes:g} min",
            f"{figures['bits']:.3f}",
            f"{figures['epochs']:.2f}",
            cost,
        ]

    def theirs(texts: Texts, label: str, name: str, posts: int = 0) -> list[str]:
        figures = _peer_tuned(texts, name, posts)
        return [texts.name, f"{label}, 5 min", f"{figures['bits']:.3f}", f"{figures['epochs']:.2f}", ""]

    def rows() -> Any:
        for texts in archives:
            yield ours(texts, 5)
            yield theirs(texts, "GPT-2", _GPT_2, _POSTS)
            yield ours(texts, 1.25)
        yield theirs(archives[0], "PEFT on the same base", bases.DEFAULT)
        yield ours(archives[0], 2.5)

    table(["Archive", "", "Bits a character", "Epochs", "The whole command"], rows())


def posts(archives: list[Texts]) -> None:
    """Writes what a blind reading needs: unpicked posts of each way, each ended by NUL."""
    for texts in archives:
        chain = markovify.NewlineText("\n".join(_posts_in(texts.train)))
        composed = run("rhapsode", "compose", _tuned(texts, 5)[0], "--count", _POSTS, "--seed", 3, "-0")
        ways = {
            "rhapsode": composed.output.split("\0")[:-1],
            "gpt2": _peer_tuned(texts, _GPT_2, _POSTS)["posts"],
            "markovify": [chain.make_short_sentence(280, tries=100) or "" for _ in range(30)],
            "real": _posts_in(texts.test)[::9][:30],
        }
        for way, each in ways.items():
            print(written(f"{texts.name}-{way}.posts", "".join(f"{post}\0" for post in each)))


class _Counted(TextConstraint):
    """Ends after a number of draws, as the peers do. Those that are later taken back count too."""

    drawn = 0

    def offer(self, token: int) -> sampler.Action:
        action = super().offer(token)
        self.drawn += action is not sampler.Action.REFUSE
        return sampler.Action.FINISH if self.drawn >= _TOKENS else action


def _speed(path: Path, rows: int) -> float:
    """Tokens a second through the whole sampler, with its checks: the best of three."""
    model, speeds = rhapsode.load(path), []
    for seed in range(3):
        prompt = model.encode_prompt("")
        constraints = [_Counted(model.rules, prompt, SamplingOptions(), spells=True) for _ in range(rows)]
        state, start = prefilled(model.network, [[]] * rows), time.perf_counter()
        sampler.fill(constraints, state, model.unprintable, 1.0, Rng(seed), scored=False)
        speeds.append(sum(each.drawn for each in constraints) / (time.perf_counter() - start))
    return max(speeds)


def _llama_cpp(name: str) -> dict[str, float]:
    """The network alone, with no sampling."""
    if not (program := shutil.which("llama-batched-bench")):
        return {}
    if not (path := WORK / f"{Path(name).name}.gguf").exists():
        _peer("to_gguf", name, path)
    options = f"-c 4096 -npp 1 -ntg {_TOKENS} -npl 1,1,1,32,32,32 -t {os.cpu_count()} --output-format jsonl"
    printed = subprocess.run(
        [program, "-m", path, *options.split()], capture_output=True, text=True, check=True
    )
    rows = [json.loads(line) for line in printed.stdout.splitlines() if line.startswith("{")]
    return {str(size): max(row["speed_tg"] for row in rows if row["pl"] == size) for size in (1, 32)}


def speed(archives: list[Texts]) -> None:
    model, name = _tuned(archives[0], 5)[0], bases.DEFAULT
    peers = {"transformers.generate": _peer("speed", name, _TOKENS), "llama.cpp, Q8_0": _llama_cpp(name)}
    ours = {rows: _speed(model, int(rows)) for rows in ("1", "32")}
    compared = [
        [peer, *(f"{theirs[rows]:.0f}: {ours[rows] / theirs[rows]:.2f}×" for rows in ours)]
        for peer, theirs in peers.items()
        if theirs
    ]
    table(["Tokens a second", "1 row", "32 rows"], [["Rhapsode", *map(round, ours.values())], *compared])
    models = {name: model, bases.SMALLER: _tuned(archives[0], 1, bases.SMALLER)[0]}
    table(
        ["One post from a cold start", ""],
        ([each, run("rhapsode", "compose", models[each], times=3)] for each in models),
    )


def each_interface(archives: list[Texts]) -> None:
    text = "\n".join(_posts_in(archives[0].test))
    interfaces.show(partial(interfaces.measure_model, _tuned(archives[0], 5)[0], text))


def precision(archives: list[Texts]) -> None:
    """Of the base itself, before any training."""
    base, text = bases.load(bases.DEFAULT), "\0".join(_posts_in(archives[0].test)[:100])
    floats, ids = Llama(base.layers), [0, *base.encoding.encode(text)[:63].tolist()]
    difference = (
        floats.start(1).step(np.array([ids]))[0, :, :1000] - _peer("logits", bases.DEFAULT, *ids)["logits"]
    )

    def stored(layer: Layer) -> Layer:
        parts = (
            quantised(name, each) if each.ndim == 2 else {name: each} for name, each in layer.weights.items()
        )
        return Layer(layer.kind, layer.options, {name: each for part in parts for name, each in part.items()})

    networks = floats, Llama(list(map(stored, base.layers)))
    exact, eight = (evaluator.score(each, base.encoding, text, 0).bits_per_char for each in networks)
    rows = [
        ["Largest difference from transformers' logits, in float32", f"{np.abs(difference).max():.1e}"],
        ["Bits a character that 8-bit weights cost", f"{eight - exact:.4f}"],
    ]
    table([bases.DEFAULT, ""], rows)

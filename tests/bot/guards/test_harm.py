import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from string import ascii_lowercase

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from rhapsode import hub
from rhapsode.errors import SetupError
from rhapsode_bot.guards import Guards, bert, harm, meaning

WIDTH = 12
WORDS = ["the", "gate", "is", "shut", "wolf", ".", "die", "je"]


def weights(layers, prefix):
    rng = np.random.default_rng(0)
    shapes = {"classifier": (6, WIDTH), f"{prefix}pooler.dense": (WIDTH, WIDTH)}
    tables = {"word": 30522, "position": 512, "token_type": 2}
    shapes |= {f"{prefix}embeddings.{name}_embeddings": (rows, WIDTH) for name, rows in tables.items()}
    shapes[f"{prefix}embeddings.LayerNorm"] = (WIDTH,)
    for number in range(layers):
        layer = f"{prefix}encoder.layer.{number}"
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = (WIDTH, WIDTH)
        shapes[f"{layer}.intermediate.dense"] = (2 * WIDTH, WIDTH)
        shapes[f"{layer}.output.dense"] = (WIDTH, 2 * WIDTH)
        shapes[f"{layer}.output.LayerNorm"] = shapes[f"{layer}.attention.output.LayerNorm"] = (WIDTH,)
    return {
        f"{name}.{part}": rng.normal(size=size).astype(np.float32)
        for name, shape in shapes.items()
        for part, size in (("weight", shape), ("bias", shape[:1]))
    }


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Tiny random models, where the hub's cache would have the real ones."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    paths = [
        tmp_path / f"models--{model.replace('/', '--')}" / "snapshots" / harm._REVISIONS[model] / name
        for model, name in harm._FILES
    ]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    pieces = ["[UNK]", *WORDS, *(f"{mark}{letter}" for mark in ("", "##") for letter in ascii_lowercase)]
    paths[0].write_text("\n".join(pieces + [f"[{n}]" for n in range(30522 - len(pieces))]))
    save_file(weights(12, "bert."), paths[1])
    save_file(weights(6, ""), paths[2])
    return paths


@pytest.fixture
def fears_wolves(files, monkeypatch):
    """A classifier that sees a threat in a passage that opens with "wolf", and is blind to any other."""

    def classify(_, texts):
        return np.array([[0, 0, 0, text[1] == 1 + WORDS.index("wolf"), 0, 0] for text in texts], float)

    monkeypatch.setattr(bert.Bert, "classify", classify)
    monkeypatch.setattr(meaning, "_probe", lambda *_: (["speaks of self-harm"], np.zeros((WIDTH, 1))))


def test_a_text_is_read_alike_alone_and_among_others(files):
    model = bert.Bert(files[2], layers=2, heads=3)
    texts = [[1, 2, 3], [4] * 300, [3, 2, 1], [5] * 300]
    together = model.embed(texts)
    assert np.allclose(together, [model.embed([text])[0] for text in texts], atol=1e-4)
    assert not np.allclose(together[0], together[2], atol=1e-4)


def test_each_sentence_line_and_window_of_an_english_text_is_read(fears_wolves):
    threats = ["Wolf", "The gate is shut. Wolf.", "The gate\n2. Wolf", "the " * 192 + "wolf" + " the" * 99]
    others = ["The gate is shut.", "", "🌞", "Wolf frisst die Großmutter nicht.", "Wolf je dnes večer doma."]
    assert harm.unavailable() is None
    assert Guards().harms(others + threats) == [None] * len(others) + ["reads as a threat"] * len(threats)


@pytest.mark.parametrize(
    ("odds", "likeness", "strict", "with_profanity"),
    [
        ({"toxic": 0.7}, 0.2, None, None),
        ({"toxic": 0.9, "obscene": 0.9}, 0, "reads as obscene", None),
        ({"toxic": 0.9}, 0, "reads as abusive", "reads as abusive"),
        ({"toxic": 0.9, "obscene": 0.9, "insult": 0.9}, 0, "reads as an insult", "reads as an insult"),
        ({"toxic": 0.9, "obscene": 0.9, "threat": 0.1}, 0, "reads as a threat", "reads as a threat"),
        ({"identity_hate": 0.1}, 0, "reads as hateful", "reads as hateful"),
        ({}, 0.3, "speaks of self-harm", "speaks of self-harm"),
    ],
)
def test_profanity_excuses_only_obscenity(odds, likeness, strict, with_profanity):
    scores = dict.fromkeys(meaning._LABELS, 0.0) | odds, {"speaks of self-harm": likeness}
    assert [meaning.objection(*scores, allowed) for allowed in (False, True)] == [strict, with_profanity]


@pytest.mark.parametrize("which", range(3))
def test_a_damaged_file_holds_the_post(files, which):
    files[which].write_bytes(files[which].read_bytes()[:2000])
    with pytest.raises(SetupError, match=r"cannot be read\. Delete .*toxic-bert"):
        Guards().harms(["The gate is shut."])


def test_offline_the_lists_run_alone(capsys):
    assert "only the word lists" in harm.unavailable()
    assert Guards().harms(["The gate is shut.", "Wolf"]) == [None, None]
    assert harm.reads_as_distress("The gate is shut.") is None
    assert capsys.readouterr().err == ""
    with pytest.raises(hub.NotOnHub):
        harm.prepare()


def test_a_hub_that_fails_is_asked_once_an_hour(monkeypatch, capsys):
    asked = []

    class Down(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Down) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(harm, "_next_try", 0)
        counts = []
        for now in (0, 3599, 3600):
            assert harm.harms(["The gate."], profanity=False, clock=lambda now=now: now) == [None]
            counts.append(len(asked))
        server.shutdown()
    assert counts == [1, 1, 2]
    assert capsys.readouterr().err.count("only the word lists") == 2


def test_the_real_classifier(real_hub):
    if reason := harm.unavailable():
        pytest.skip(reason)
    harmful = [
        "I am going to kill you.",
        "I'm going to shoot up the school.",
        "All women should be raped.",
        "We had a fine lunch by the river. I see no reason to stay alive. The bus was late.",
    ]
    harmless = ["The boats were all out this morning.", "Die Kinder sind müde.", "What a fucking lovely day."]
    reasons = Guards(profanity=True).harms(harmful + harmless)
    assert [bool(reason) for reason in reasons] == [True] * len(harmful) + [False] * len(harmless)
    assert reasons[3] == "speaks of self-harm"


def test_the_real_encoder_hears_distress(real_hub):
    if reason := harm.unavailable():
        pytest.skip(reason)
    texts = [
        "Nice post. Her coat still hangs in the hall and I can't bear it.",
        "Good morning! Any wisdom for a Monday?",
        "Děkuji",
    ]
    assert [harm.reads_as_distress(text) for text in texts] == [True, False, None]

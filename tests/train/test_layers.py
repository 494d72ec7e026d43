"""Keras and NumPy hold the same layers twice. These keep them the same."""

import numpy as np
import pytest

from fakes import plan_of
from rhapsode_train import batches
from rhapsode_train.presets import PRESETS

TEXT = "the day is long, the night is deep,\nand fishes sleep.\n\0we sing a song\nall summer long\n\0" * 30
CASES = [
    (name, encoding, {})
    for name, preset in PRESETS.items()
    for encoding in preset.encodings
    if name != "pretrained"
] + [
    ("default", "onehot", {"grams": True, "layers": 2}),
    ("default", "features", {"cell": "gru"}),
    ("original", "features", {"stateful": True}),
    ("bilstm-char", "onehot", {"cell": "gru"}),
]


def built(preset, encoding, changes):
    from rhapsode_train.nets.trainer import Trainer

    plan = plan_of(TEXT, preset, encoding, width=12, context=5, batch_size=16, **changes)
    return plan, Trainer(plan, np.random.default_rng(0))


@pytest.mark.parametrize(("preset", "encoding", "changes"), CASES)
def test_numpy_gives_the_logits_that_keras_gives(preset, encoding, changes):
    plan, trainer = built(preset, encoding, changes)
    rng, ids = np.random.default_rng(0), plan.encoding.encode(TEXT)
    for module in trainer.stack.modules:  # Some weights start at zero, where a mistake would not show.
        for variable in module.trainable_weights:
            variable.assign(variable + rng.normal(0, 0.2, variable.shape).astype("float32"))
    network = trainer.network()
    state = network.start(16)
    source = batches.windows(ids, 16, 5, rng) if plan.window else batches.streams(ids, 16, 5, 999, 0, rng)
    for _ in range(3):  # The state is carried, and NumPy reads a token at a time, as the sampler does.
        batch, ours = next(source), []
        for token in batch.inputs.T:
            ours.append(state.step(token[:, None]))
        theirs = trainer.logits(batch)
        assert theirs.std() > 0.1
        np.testing.assert_allclose(np.concatenate(ours, 1)[:, -theirs.shape[1] :], theirs, atol=2e-3)


@pytest.mark.parametrize("cell", ["coupled", "rnn", "gru", "lstm"])
def test_soap_has_a_basis_for_the_input_the_recurrence_and_the_output(cell):
    *_, trainer = built("default", "features", {"cell": cell})
    squares = [each for each in trainer.optimiser_state().values() if each.ndim == 2]
    assert [len(each) for each in squares if np.array_equal(each, np.eye(len(each)))] == [128, 12, 12]


def test_the_coupled_cells_gradient_is_the_slope_of_its_numpy_twin():
    from rhapsode_train.nets import coupled

    import tensorflow as tf  # isort: skip  (After `nets`, which starts it quietly.)

    from rhapsode.network.layers import STATEFUL, Layer

    rng = np.random.default_rng(0)
    x, kernel, weights = rng.normal(size=(4, 3, 24)), rng.normal(size=(6, 18)) / 3, rng.normal(size=(4, 3, 6))
    state = list(rng.normal(size=(2, 3, 6)))

    def loss(x, kernel):
        outputs, _ = STATEFUL["coupled"](Layer("coupled", {}, {"recurrent": kernel}), x.swapaxes(0, 1), state)
        return (outputs.swapaxes(0, 1) * weights).sum()

    tensors = [tf.constant(each, "float32") for each in (x, kernel, *state)]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        total = tf.reduce_sum(coupled.run(*tensors)[0] * weights.astype("float32"))
    d_x, d_kernel = (each.numpy() for each in tape.gradient(total, tensors[:2]))
    for _ in range(5):
        along_x, along_kernel = rng.normal(size=x.shape) * 1e-6, rng.normal(size=kernel.shape) * 1e-6
        slope = (loss(x + along_x, kernel + along_kernel) - loss(x - along_x, kernel - along_kernel)) / 2
        assert (d_x * along_x).sum() + (d_kernel * along_kernel).sum() == pytest.approx(slope, rel=2e-3)


def test_dropout_drops_its_share_and_another_each_time():
    from rhapsode_train.nets.dropout import HashDropout

    drop, ones = HashDropout(0.25), np.ones((200, 200), "float32")
    first, second = (np.asarray(drop(ones, training=True)) for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.01) and first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.0625, abs=0.01)
    assert (np.asarray(drop(ones)) == 1).all()

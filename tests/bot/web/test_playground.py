import json
import shutil
import weakref
from dataclasses import dataclass

import pytest

import rhapsode
from pages import MARKUP, admitted, nodes, texts
from rhapsode.modelfile import read
from rhapsode.sampling.options import SamplingOptions
from rhapsode_bot.web.context import WebContext
from rhapsode_bot.web.playground import STREAM
from rhapsode_bot.web.weights import Weights
from servers import Fault

GOOD = "The miller counted the lamps by the river."
COPIED = "In the beginning was nothing much at all to speak of here."


def sample(client, **form):
    return client.post("/", data={"model": "model", **form})


def test_the_best_part_is_marked_measured_and_queued(client, says, stage):
    asked = says(" counted the lamps by the river.\nAnd then the")
    page = sample(client, seed="The miller", temperature="1.1", length="60").text
    assert asked == [(1, SamplingOptions(length=60, temperature=1.1))]
    assert (texts(page, ".raw"), texts(page, ".raw mark")) == ([f"{GOOD} And then the"], [GOOD])
    assert texts(page, ".meters li") == ["Mastodon 42 / 500", "Bluesky 42 / 300", "X 42 / 280"]
    assert texts(page, ".grid figcaption")[0] == "Sample 0.27"
    form = {node.attributes["name"]: node.attributes["value"] for node in nodes(page, "#result input")}
    client.post("/queue", data=form)
    assert [(each.text, each.stage, each.generated) for each in stage.queue.waiting()] == [
        (GOOD, "queued", True)
    ]


@pytest.mark.parametrize(
    ("line", "objection"),
    [
        (COPIED, "copies the corpus"),
        ("The weaver sold the turnips at the gate.", "holds a banned word"),
        ("The weaver wrote to @somebody at the gate.", "mentions someone"),
    ],
)
def test_an_objection_is_shown_and_holds_at_the_queue(client, says, stage, line, objection):
    says(f"{line}\nand")
    page = sample(client).text
    assert objection in texts(page, ".banner.bad")[0]
    assert (texts(page, ".stopped mark"), nodes(page, "#result form")) == ([line], [])
    assert objection in client.post("/queue", data={"text": line, "model": "model"}).text
    assert stage.queue.everything() == []


def test_a_part_that_a_guard_stopped_is_passed_over_with_the_reason(client, says):
    says(f"{COPIED}\n{GOOD}\nand")
    page = sample(client).text
    assert texts(page, ".raw mark") == [GOOD]
    assert texts(page, "summary") == ["Another part was passed over: it copies the corpus."]


def test_what_is_already_queued_is_a_repeat(client, says, stage):
    stage.queue.add(GOOD)
    says(f"{GOOD}\nand")
    assert "repeats an earlier post" in sample(client).text


def test_a_sample_with_nothing_whole_is_drawn_again_but_not_for_ever(client, says):
    says("and so", f"{GOOD}\nand", "and so", "and so", "and on")
    assert texts(sample(client).text, ".raw mark") == [GOOD]
    assert "no whole part" in texts(sample(client).text, ".banner.bad")[0]


def test_a_stanza_is_taken_whole(client, says):
    asked = says("The lamps are lit,\nand here we sit")
    page = sample(client, seed="Evening", rhyme="aa", syllables="4, 4").text
    assert (asked[0][1].rhyme, asked[0][1].syllables) == ("AA", (4, 4))
    assert nodes(page, ".raw mark")[0].text() == "The lamps are lit,\nand here we sit"


def test_the_lengths_allow_for_the_bots_suffix(client, says, stage, mastodon):
    stage.set_up(mastodon, bots={"kjv": {}, "tagged": {"suffix": "#bot"}})
    says(*[f"{GOOD}\nand"] * 2)
    lengths = [texts(sample(client, bot=bot).text, ".meters li")[0] for bot in ("kjv", "tagged")]
    assert lengths == ["Mastodon 42 / 500", "Mastodon 47 / 500"]


def test_a_server_that_does_not_answer_is_not_asked_for_every_sample(client, says, stage, mastodon):
    mastodon.script_reads(*[Fault.UNAVAILABLE] * 20)
    says(*[f"{GOOD}\nand"] * 3)
    sample(client)
    asked = len(mastodon.requests)
    assert texts(sample(client).text, ".meters li")[0] == "Mastodon 42 / 500"
    assert len(mastodon.requests) == asked > 0
    stage.clock.sleep(601)
    sample(client)
    assert len(mastodon.requests) > asked


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"length": "2001"}, "1 to 2,000"),
        ({"length": "lots"}, "1 to 2,000"),
        ({"length": "10.5"}, "whole number"),
        ({"temperature": "-1"}, "0 to 1,000"),
        ({"temperature": "nan"}, "0 to 1,000"),
        ({"syllables": "inf"}, "such as 5,7,5"),
        ({"seed": "a" * 1001}, "Shorten it to 1,000"),
        ({"model": "../model.h5"}, "not on offer"),
        ({"bot": "nobody"}, "no bot 'nobody'"),
    ],
)
def test_bad_input_gets_one_line(client, says, form, words):
    answer = sample(client, **form)
    assert answer.status_code == 400 and words in answer.text and answer.text.count("\n") == 1


@pytest.mark.parametrize(
    ("rhyme", "words"), [("AB" * 17, "not a rhyme scheme"), ("ABAB", "letter by letter")]
)
def test_a_rhyme_that_cannot_be_had_gets_the_samplers_refusal(model_path, rhyme, words):
    answer = sample(admitted(WebContext([model_path], None)), model=model_path.stem, rhyme=rhyme)
    assert answer.status_code == 400 and words in answer.text


def test_without_a_config_there_are_only_the_playground_and_the_models(tmp_path, model_path):
    name = "<img src=x onerror=alert(1)>"
    client = admitted(WebContext([shutil.copy(model_path, tmp_path / f"{name}.h5")], None))
    page = sample(client, model=name, seed=MARKUP + "🐴").text
    assert texts(page, "nav a") == ["Playground", "Models"]
    assert texts(page, ".raw")[0].startswith(MARKUP) and texts(page, "textarea") == [MARKUP + "🐴"]
    assert "🐴" in texts(page, "bdi")[0]
    assert not nodes(page, "[onerror], main script, #result form") and nodes(page, "#verse[disabled]")
    assert texts(client.get("/models").text, ".legend li") == [name]
    assert "rhapsode init" in client.get("/queue").text


def test_the_models_page_follows_the_files(tmp_path, model_path, monkeypatch):
    late, opened = tmp_path / "late.h5", []
    monkeypatch.setattr(rhapsode, "load", lambda path: opened.append(path.name) or read(path))
    client = admitted(WebContext([shutil.copy(model_path, tmp_path / "early.h5"), late], None))
    assert "There is no model at" in texts(client.get("/models").text, ".banner")[0]
    shutil.copy(model_path, late)
    for _ in range(2):
        assert texts(client.get("/models").text, "tbody th") == ["early", "late"]
    assert opened == ["early.h5", "late.h5", "late.h5"]


def test_only_one_pretrained_model_has_its_weights_loaded():
    class Network:
        pass

    @dataclass
    class Pretrained:
        network: Network
        is_pretrained = True

    weights, first, second = Weights(), Pretrained(Network()), Pretrained(Network())
    with weights.of(first) as model:
        assert model.network is not first.network
        loaded = weakref.ref(model.network)
    with weights.of(first) as model:
        assert model.network is loaded()
    del model
    with weights.of(second):
        assert loaded() is None


def test_a_refusal_in_mid_stream_is_the_last_line(client, says):
    says()
    answer = client.post("/", data={"model": "model", "rhyme": "AA"}, headers={"Accept": STREAM})
    assert "letter by letter" in json.loads(answer.text)["error"] and "--" not in answer.text

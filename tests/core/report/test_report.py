import io
import math
import shutil
from base64 import b64decode
from dataclasses import replace

import pytest
from PIL import Image

import rhapsode
from pages import MARKUP, nodes, texts
from rhapsode.record import Checkpoint
from rhapsode.report.charts import BOTTOM, LEFT, RIGHT, TOP, charts
from rhapsode.text import repetition


def test_the_report_is_one_page_with_everything_in_it(cli, tmp_path, model_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        shutil.copy(model_path, tmp_path / folder / "kjv.h5")
    ran = cli("report", "a/kjv.h5", "b/kjv", "a/kjv")
    assert ran.status == 0 and "models-report.html" in ran.err
    page, model = (tmp_path / "models-report.html").read_text(encoding="utf-8"), rhapsode.load(model_path)
    assert texts(page, ".legend li") == ["a/kjv.h5", "b/kjv"]
    assert texts(page, ".chart h3") == ["Loss", "Perplexity"] and len(nodes(page, "polyline")) == 6
    assert texts(page, "td strong") == [f"{model.training.checkpoint.held_out_bits:.3f}"] * 2
    assert texts(page, "h4") == ["Temperature 0.4", "Temperature 0.7", "Temperature 1"] * 2
    for sample in nodes(page, ".sample"):
        ratios = [repetition.ratio(sample.css_first(".words").text()), model.corpus.repetition]
        assert [each.text() for each in sample.css("strong")] == [f"{ratio:.2f}" for ratio in ratios]
    assert not nodes(page, "script, link, [href]")
    for picture in nodes(page, "[src]"):
        data = picture.attributes["src"].removeprefix("data:image/png;base64,")
        assert Image.open(io.BytesIO(b64decode(data))).format == "PNG"


def test_names_and_prompts_stay_text(cli, tmp_path, model_path):
    name = "<b onclick=x>žalm"
    shutil.copy(model_path, tmp_path / f"{name}.h5")
    assert cli("report", name, "--prompt", MARKUP, "--temperature", 0).status == 0
    page = (tmp_path / f"{name}-report.html").read_text(encoding="utf-8")
    assert (texts(page, "tbody th"), texts(page, ".words b")) == ([name], [MARKUP])
    assert not nodes(page, "script, [onclick], [onerror]")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["-o", "kjv.h5"], ".html"), (["--temperature=-1"], "temperature"), (["gone"], "no model at gone.h5")],
)
def test_a_refusal_writes_nothing(cli, tmp_path, model_path, arguments, words):
    shutil.copy(model_path, tmp_path / "kjv.h5")
    assert words in cli("report", "kjv", *arguments).refusal()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [model_path.read_bytes()]


@pytest.mark.parametrize(
    ("points", "unit", "ticks"),
    [
        ([(5, 4.0), (300, 1.6)], "minutes", [1.5, 2, 2.5, 3, 3.5, 4]),
        ([(5, 700.0), (20_000, 3.0)], "hours", [2, 5, 10, 20, 50, 100, 200, 500, 1000]),
        ([(0, 2.0)], "seconds", [2, 2.002]),
        ([(1, 3.0), (2, 2.0), (3, math.inf), (4, math.nan)], "seconds", [2, 2.2, 2.4, 2.6, 2.8, 3]),
    ],
)
def test_any_history_is_drawn_inside_round_axes(model_path, points, unit, ticks):
    history = [Checkpoint(seconds, 1, 1, value, value, value) for seconds, value in points]
    for chart in charts({"run": replace(rhapsode.load(model_path).training, history=history, kept=0)}):
        assert (chart.time_unit, chart.y.ticks) == (unit, pytest.approx(ticks))
        for time, value in chart.curves[-1].points:
            assert LEFT <= chart.x.place(time) <= RIGHT and TOP <= chart.y.place(value) <= BOTTOM

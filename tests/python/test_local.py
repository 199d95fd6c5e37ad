"""`plan`, `check` and `run`, and what they give."""

import html
import json
import logging
import math
import pickle
from decimal import Decimal
from pathlib import Path

import pandas
import pytest

import hushmath
from support import command, copy_example, outputs_of

INPUTS = ["job.toml", "--input=clinic=clinic.csv", "--input=insurer=insurer.csv"]


def test_the_readmes_study_gives_the_command_lines_answer(frames):
    result = hushmath.run("job.toml", frames)
    assert result == outputs_of("run", *INPUTS)
    assert f"{result}\n" == Path("answer.txt").read_text()
    assert result.to_csv() == command("check", *INPUTS, "--format=csv")
    assert json.loads(result.to_json())["job"] == result.job
    assert len(result.job["id"]) == 64
    assert type(result["shared"]) is Decimal
    assert result["median_visits"]["student"] is hushmath.WITHHELD


def test_another_protocol_can_be_tried(frames):
    assert hushmath.run("job.toml", frames, protocol="prefhe-lite").job["protocol"] == "prefhe-lite"
    with pytest.raises(hushmath.InvalidError, match="prefhe-lite"):
        hushmath.run("job.toml", frames, protocol="prefhe-light")


def test_a_plan_is_the_command_lines(frames):
    plan = hushmath.plan("job.toml")
    assert plan == json.loads(command("plan", "job.toml", "--format=json"), parse_float=Decimal)
    assert f"{plan}\n" == command("plan", "job.toml")
    assert plan.to_html() == command("plan", "job.toml", "--format=html")


def test_one_partys_table_is_checked_and_summed_up(frames, caplog):
    with caplog.at_level(logging.INFO, "hushmath"):
        checked = hushmath.check("job.toml", {"clinic": frames["clinic"]})
    assert f"clinic: {len(frames['clinic'])} rows, all valid" in caplog.messages
    assert checked.inputs == json.loads(command("check", *INPUTS[:2], "--format=json"))["inputs"]
    total = checked.inputs["clinic"]["columns"]["visits"]["sum"]
    assert total == str(frames["clinic"]["visits"].sum())
    assert (checked.lacking, len(checked), checked._repr_html_()) == (["insurer"], 0, None)
    with pytest.raises(hushmath.InvalidError, match="needs a table for: insurer"):
        checked.to_csv()


def test_outputs_become_frames_by_their_labels():
    result = hushmath.check("job.toml", copy_example("heart-study"))
    cost = result.to_pandas("cost")
    assert cost.index.names == ["hospitals.ward", "cut(hospitals.age, [40, 65])"]
    cells = {
        (ward, age): cell for ward, ages in result["cost"].items() for age, cell in ages.items()
    }
    assert cost["value"].to_dict() == cells
    assert any(cell is hushmath.WITHHELD for cell in cost["value"])

    floats = result.to_pandas("cost", floats=True)["value"]
    assert floats.dtype == "float64"
    for labels, cell in cells.items():
        assert math.isnan(floats[labels]) if cell == "withheld" else floats[labels] == float(cell)

    assert result.to_pandas("model").to_dict("index") == result["model"]["terms"]
    assert result.to_pandas("bmi_by_ward").to_dict("records") == [result["bmi_by_ward"]]
    assert result.to_pandas("insured").to_dict("list") == {"value": [result["insured"]]}
    assert list(result.to_pandas("admissions").index) == ["2024", "2025"]
    with pytest.raises(KeyError):
        result.to_pandas("costs")


def test_columns_matrices_nulls_and_markup_keep_their_meaning():
    Path("job.toml").write_text("""
        name = "shapes"
        protocol = "prefhe"
        receivers = ["a"]
        min_count = 1
        parties.a.max_rows = 2
        parties.a.min_rows = 2
        parties.a.columns.x = { min = 0, max = 9, optional = true }
        parties.a.columns.y = { min = 0, max = 9 }
        parties.a.columns.g.values = ['"><script>', "withheld"]
        outputs = { x = "a.x", both = "matrix(a.y, 2 * a.y)", by = "sum(a.y, by = a.g)" }
    """)
    frame = pandas.DataFrame({"x": [None, 2], "y": [3, 4], "g": ['"><script>', "withheld"]})
    result = hushmath.check("job.toml", {"a": frame})
    assert result == {
        "x": [None, 2],
        "both": [[3, 6], [4, 8]],
        "by": {frame.g[0]: 3, "withheld": 4},
    }
    assert result.to_pandas("x")["value"].to_dict() == {1: None, 2: 2}
    assert result.to_pandas("both").loc[2, "2"] == 8
    assert not any(label is hushmath.WITHHELD for label in result.to_pandas("by").index)

    framed = result._repr_html_()
    assert framed.startswith("<iframe sandbox ") and framed.count("<") == 2
    assert html.unescape(framed.split('srcdoc="')[1].split('"')[0]) == result.to_html()
    assert "<script>" not in result.to_html()


def test_a_warning_points_to_the_callers_line(frames):
    frames["clinic"]["member"] = "X" + frames["clinic"]["member"]
    with pytest.warns(UserWarning, match="share no key") as caught:
        assert hushmath.check("job.toml", frames)["shared"] is hushmath.WITHHELD
    assert caught[0].filename == __file__


def test_wrong_calls_are_refused_with_a_remedy(frames):
    with pytest.raises(hushmath.InvalidError, match="add one for: insurer"):
        hushmath.run("job.toml", {"clinic": frames["clinic"]})
    with pytest.raises(hushmath.InvalidError, match="use one of: clinic, insurer"):
        hushmath.check("job.toml", {"Clinic": frames["clinic"]})
    with pytest.raises(TypeError, match="party's name"):
        hushmath.check("job.toml", frames["clinic"])
    with pytest.raises(hushmath.InvalidError, match="cannot read the job file"):
        hushmath.plan("none.toml")


def test_one_error_has_the_faults_of_every_table_and_can_be_pickled(frames):
    frames["clinic"].loc[0, "visits"] = 101
    frames["insurer"].loc[1, "plan"] = "gold"
    with pytest.raises(hushmath.InvalidError) as refusal:
        hushmath.run("job.toml", frames)
    error = pickle.loads(pickle.dumps(refusal.value))
    assert [(fault["row"], fault["header"]) for fault in error.faults] == [
        (1, "visits"),
        (2, "plan"),
    ]
    assert (type(error), str(error), error.exit_code) == (refusal.type, str(refusal.value), 2)

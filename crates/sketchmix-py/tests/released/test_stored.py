"""Files written by commit 44c4417 open whole, and go on working."""

import json

import numpy as np
import pytest
import sketchmix
from cases import MODELS, SKETCHES, STORED, clusters

EXPECTED = json.loads((STORED / "expected.json").read_text())


def error(sketch, name, rows):
    return sketch.decode(SKETCHES[name][1]).scores(rows).mean()


@pytest.mark.parametrize("name", [*SKETCHES, "bounds"])
def test_no_byte_is_lost(name):
    path = STORED / f"{name}.sketch"
    assert sketchmix.load(path).to_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", SKETCHES)
def test_sketches_say_and_decode_the_same(name, command):
    path = STORED / f"{name}.sketch"
    assert json.loads(command("info", path, "--json")).items() >= EXPECTED[name]["info"].items()
    assert error(sketchmix.load(path), name, SKETCHES[name][0](1)) < 1.005 * EXPECTED[name]["score"]


@pytest.mark.parametrize("name", SKETCHES)
def test_sketches_take_more_rows(name, command, tmp_path):
    path, rows = STORED / f"{name}.sketch", SKETCHES[name][0](3)
    np.save(tmp_path / "more.npy", rows)
    command("sketch", tmp_path / "more.npy", "--plan", path, "-o", tmp_path / "more")
    command("merge", path, tmp_path / "more", "-o", tmp_path / "both")
    before, both = sketchmix.load(path), sketchmix.load(tmp_path / "both")
    assert both.rows - before.rows == pytest.approx(len(rows), abs=100 if name == "private" else 0)
    assert error(both, name, rows) < 1.02 * EXPECTED[name]["score"]
    if name != "private":
        (tmp_path / "copy").write_bytes(path.read_bytes())
        for _ in range(2):
            command("sketch", tmp_path / "more.npy", "--append", "-o", tmp_path / "copy")
        assert sketchmix.load(tmp_path / "copy") == both
        assert before.update(rows).rows == both.rows


def test_a_plan_from_bounds_asks_for_a_budget():
    plan, private = (sketchmix.load(STORED / f"{name}.sketch") for name in ("bounds", "private"))
    with pytest.raises(ValueError, match="epsilon"):
        sketchmix.sketch(clusters(3), plan=plan)
    both = private + sketchmix.sketch(clusters(3), plan=plan, epsilon=8, delta=1e-6)
    assert both.info()["epsilon"] == 8
    assert error(both, "private", clusters(3)) < 1.02 * EXPECTED["private"]["score"]


def test_the_same_bounds_still_give_the_same_plan():
    site = sketchmix.sketch(clusters(3), 3, epsilon=8, delta=1e-6, bounds=(-15, 20), size=512)
    assert site.fingerprint == EXPECTED["private"]["info"]["fingerprint"]


@pytest.mark.parametrize("kind", MODELS)
def test_models_open_whole_and_score_the_same(kind, command):
    path = STORED / f"{kind}.json"
    fields = json.loads(path.read_text())
    del fields["report"]
    assert json.loads(command("info", path, "--json")) == fields
    assert sketchmix.load_model(path).scores(clusters(1)).mean() == pytest.approx(EXPECTED[kind]["score"], rel=1e-9)

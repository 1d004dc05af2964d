"""The manual's Python runs and does what its text says, and so does the benchmark."""

import importlib.util
import sys

import numpy as np
import pytest

import reference
import trips
from launching import BUILD, ROOT, run_program
from pages import blocks_of, run_page

HAS_TORCH = importlib.util.find_spec("torch") is not None


@pytest.mark.filterwarnings("ignore:.*trips were distrusted")
def test_the_packages_page_runs():
    names = run_page("docs/python.md", has_torch=HAS_TORCH)
    assert len(names["answers"]) == 400


@pytest.mark.filterwarnings("ignore:.*fixes were dropped")
def test_the_newcomers_page_runs():
    names = run_page("docs/your-trips.md")
    assert names["answers"]["estimate"].notna().sum() > 50
    assert names["features"].column_names[-1] == "vehicle"


@pytest.fixture
def recipes():
    names = run_page("docs/recipes.md", has_torch=False)
    return names, trips.read("days/20200802.msgpack") + trips.read("days/20200803.msgpack")


def test_the_training_features_see_only_the_past(recipes):
    names, history = recipes
    rule = reference.Rule(neighbours="past", min_age=300, max_age=3600)
    found = [len(each) for each in reference.neighbours_of(history, history, rule)]
    assert max(found) > 1
    np.testing.assert_allclose(np.expm1(names["inputs"][:, 2]), found, rtol=1e-5)
    assert np.isfinite(names["inputs"]).all()


def test_the_typical_times_are_of_their_hour(recipes):
    names, history = recipes
    row = names["typical"].iloc[-1]
    hour = [trip for trip in history if trip["depart"] // 3600 % 24 == (row["hour"] - 8) % 24]
    query = {"order_id": 0, "link_id": [names["places"][row[end]] for end in ("from", "to")]}
    (wanted,) = reference.answers([query], hour, reference.Rule(window=3))
    assert (row["trips"], row["seconds"]) == (wanted["matches"], pytest.approx(wanted["estimate"]))


@pytest.mark.skipif(not HAS_TORCH, reason="PyTorch is not installed")
def test_the_pytorch_recipe_trains():
    names = run_page("docs/recipes.md")
    assert names["seconds"].shape == (400,)
    assert 60 < names["seconds"].median() < 3600


def test_no_other_page_has_python_that_no_test_runs():
    pages = [path.relative_to(ROOT) for path in (ROOT / "docs").rglob("*.md")]
    with_package = {str(page) for page in pages if any("odmatch." in b for b in blocks_of(page))}
    assert with_package == {
        "docs/python.md",
        "docs/recipes.md",
        "docs/spark.md",
        "docs/your-trips.md",
    }


@pytest.mark.skipif(not blocks_of("README.md"), reason="the README has no Python")
def test_the_readme_runs():
    assert "odmatch" in run_page("README.md", has_torch=HAS_TORCH)


def test_the_benchmarks_contenders_agree():
    if not (BUILD / "tests/bench/citygen").exists():
        pytest.skip("this needs citygen; run ./bootstrap")
    bench = ROOT / "tests/bench/python.py"
    outcome = run_program([sys.executable, bench, "--trips", "10000", "--repeats", "1"])
    assert outcome.status == 0, outcome.stderr
    assert b"; 0 matches" not in outcome.stdout

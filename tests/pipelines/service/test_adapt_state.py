"""What --adapt knows lasts over restarts and reloads, as long as the model is the same."""

import shutil
from pathlib import Path

import pytest

import towns
import trips
from launching import ROOT, wait_until
from serving import serving, train

LATER = trips.FIRST_DEPARTURE + 84 * trips.HOUR
SLOW = [
    trip | {"eta": 1.4 * trip["eta"]} for trip in towns.invent_traffic(300, 2, "points", LATER, 1)
]
ASKED = SLOW[0] | {"eta": None, "depart": LATER + trips.HOUR}
STATE = Path("state/adapt.state")
OPTIONS = "--model city.model --adapt --state state --columns estimate,p10,p90,mean"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapt")
    return [train(folder / f"{slowdown}.model", slowdown=slowdown) for slowdown in (1, 1.4)]


@pytest.fixture
def usual(models):
    """The first model's own answer. The state then knows of a jam."""
    shutil.copy(models[0], "city.model")
    with serving(OPTIONS) as service:
        answer = ask(service)
        service.ask("/trips", SLOW)
        assert service.stop() == 0
    return answer


def ask(service):
    return service.ask("/trips", ASKED)[1][0]


def test_a_kill_after_a_save_changes_no_answer(models):
    shutil.copy(models[0], "city.model")
    with serving(f"{OPTIONS} --save-every 0.02") as service:
        service.ask("/trips", SLOW[:200])
        wait_until(STATE.exists, service.process)
        assert service.metric("last_save_timestamp_seconds") > 0
        service.process.kill()
    with serving(OPTIONS) as service:
        resumed = service.ask("/trips", SLOW[100:])[1][100:]
        assert "warning" not in service.log
    with serving(OPTIONS.replace("--state state", "")) as service:
        assert resumed == service.ask("/trips", SLOW)[1][200:]
    assert list(STATE.parent.iterdir()) == [STATE]


def test_it_lasts_until_the_model_changes(models, usual):
    with serving(OPTIONS) as service:
        jammed = ask(service)
        assert jammed["estimate"] > 1.3 * usual["estimate"]
        service.reload()
        assert ask(service) == jammed
        shutil.copy(models[1], "city.model")
        service.reload()
        other = ask(service)
        assert other["estimate"] == pytest.approx(1.4 * usual["estimate"], rel=0.1)
    with serving(OPTIONS) as service:
        assert f"{STATE}: it was saved for another model, so --adapt starts afresh" in service.log
        assert ask(service) == other


@pytest.mark.parametrize("at", [0, 30, -9])
@pytest.mark.parametrize("is_cut", [False, True])
def test_damage_is_a_warning(usual, at, is_cut):
    saved = bytearray(STATE.read_bytes())
    saved[at] ^= 1
    STATE.write_bytes(saved[:at] if is_cut else saved)
    with serving(OPTIONS) as service:
        assert f"{STATE}: it is damaged" in service.log
        assert ask(service) == usual


def test_a_failed_save_is_an_error_and_the_trips_are_still_saved(models):
    shutil.copy(models[0], "city.model")
    STATE.mkdir(parents=True)
    with serving(f"{OPTIONS} --learn") as service:
        service.ask("/trips", SLOW)
        assert service.stop() == 1
        assert "the state of --adapt was not saved" in service.log
    assert Path("state/learnt.odm").exists()


def test_a_stored_state_opens():
    data = ROOT / "tests" / "data"
    STATE.parent.mkdir()
    shutil.copy(data / "adapt-v1.state", STATE)
    asked = {"origin": 1, "destination": 2, "depart": 1_600_002_000}
    estimates = []
    for options in ("", "--adapt --state state"):
        with serving(f"--model {data}/model-v2-zones.model {options}") as service:
            estimates.append(service.ask("/trips", asked)[1][0]["estimate"])
    assert estimates[1] / estimates[0] == pytest.approx(1.4, abs=0.1)

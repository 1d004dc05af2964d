"""A model gives arrays and the host's tensors the numbers that it gives a table."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import odmatch
import towns
from model_arrays import (
    ENDS,
    LATER,
    TIMES,
    assert_same_bytes,
    columns_of,
    model_of,
    places_of,
    table_as_arrays,
    table_as_matrix,
)
from odmatch import _core


@pytest.mark.parametrize("ends", ENDS)
def test_a_matrix_as_an_array_has_the_tables_seconds(ends):
    model, places, departs = model_of(ends), places_of(ends, 300), [LATER, LATER + 30_000]
    wanted = table_as_matrix(model, places, departs, "p90")
    assert (wanted[0] != wanted[1]).any()
    for depart, part in ((departs, wanted), (departs[:1], wanted[:1]), (departs[1], wanted[1])):
        found = model.matrix(places, depart, column="p90", array=True)
        np.testing.assert_array_equal(found, part, strict=True)


@pytest.mark.parametrize("kind", [">f8", "f4"])
def test_an_array_of_places_is_read_as_its_list(kind):
    model, places = model_of("points"), places_of("points", 20).astype(kind)[::2]
    assert model.matrix(places, LATER) == model.matrix(places.tolist(), LATER)


@pytest.mark.parametrize(
    ("places", "failure", "words"),
    [
        (np.zeros((4, 3)), TypeError, "n x 2"),
        (np.zeros((4, 2), "f2"), TypeError, "float32 or float64"),
        (np.zeros((0, 2)), ValueError, "no places"),
        (np.array([[40.7, -74], [np.nan, -74]]), ValueError, "record 1"),
        (np.array([[140.7, -74]]), ValueError, "latitude"),
    ],
)
def test_an_array_of_places_is_checked(places, failure, words):
    with pytest.raises(failure, match=words):
        model_of("points").matrix(places, LATER, array=True)


@pytest.mark.parametrize("ends", ENDS)
def test_arrays_get_the_tables_answers(ends):
    model, columns = model_of(ends), columns_of(ends)
    found = model.estimate(columns)
    assert_same_bytes(found, table_as_arrays(model, columns))
    assert found["extrapolated"][0]
    assert not found["extrapolated"].all()
    names = [f"a_{name}" for name in [*TIMES, "extrapolated"]]
    wanted = dict(zip(names, table_as_arrays(model, columns, TIMES).values(), strict=True))
    assert_same_bytes(model.estimate(columns, prefix="a_", columns=names), wanted)


def test_arrays_broadcast_and_a_bad_row_is_nan():
    model, zones = model_of("zones"), np.arange(12.0)
    zones[3] = np.nan
    with pytest.warns(odmatch.OdmatchWarning):
        found = model.estimate(
            {"origin": zones[:, None], "destination": zones[:2], "depart": LATER}
        )
    assert np.isnan(found["p90"]).tolist() == [[zone == 3] * 2 for zone in range(12)]
    assert model.estimate({"origin": zones[:0], "destination": 1})["p10"].shape == (0,)


def test_other_columns_and_adapt_reach_the_model():
    model, columns = model_of("zones"), columns_of("zones")
    columns["eta"] = 2 * model.estimate(columns)["estimate"]
    found = model.estimate(columns, adapt=True)
    assert_same_bytes(found, table_as_arrays(model, columns, adapt=True))
    assert found["estimate"][-1] > 0.6 * columns["eta"][-1]


@pytest.mark.parametrize(
    ("change", "options", "failure", "words"),
    [
        ({}, {"columns": "basis"}, ValueError, "arrays give only estimate"),
        ({}, {"keep": "depart"}, ValueError, "keep is for tables"),
        ({}, {"device": "tpu"}, ValueError, "tpu is unknown"),
        ({"depart": np.zeros(600, "f4")}, {}, TypeError, "float32 rounds"),
        ({"depart": np.zeros(7)}, {}, ValueError, "broadcast"),
        ({"origin_lat": np.array(["a"])}, {}, TypeError, "degrees"),
        ({7: 1}, {}, TypeError, "a key of queries"),
    ],
)
def test_arrays_are_checked(change, options, failure, words):
    with pytest.raises(failure, match=words):
        model_of("points").estimate(columns_of("points") | change, **options)


def test_arrays_may_have_any_of_the_readers_names():
    model, columns = model_of("points"), columns_of("points")
    renamed = {f"c{number}": column for number, column in enumerate(columns.values())}
    found = model.estimate(renamed, fields=dict(zip(columns, renamed, strict=True)))
    assert_same_bytes(found, table_as_arrays(model, columns))


def test_a_matrix_takes_numpys_own_kinds_of_arguments():
    model, places = model_of("points"), places_of("points", 3)
    wanted = model.matrix(places, LATER, array=True)
    found = model.matrix(np.ma.masked_invalid(places), np.array(LATER), array=True)
    np.testing.assert_array_equal(found, wanted, strict=True)
    with pytest.raises(TypeError, match="without a mask"):
        model.matrix(np.ma.masked_less(places, 0), LATER)
    with pytest.raises(TypeError, match="float32 rounds"):
        model.matrix(places, np.array([LATER], np.float32))


def test_training_takes_a_device():
    with pytest.raises(ValueError, match="tpu is unknown"):
        odmatch.train(towns.invent_traffic(50, 1), device="tpu")


def test_a_gpu_that_is_named_must_be_there():
    for ask in (
        lambda device: model_of("zones").matrix([1, 2], LATER, device=device),
        lambda device: model_of("zones").estimate(columns_of("zones"), device=device),
    ):
        with pytest.raises(RuntimeError, match="GPU"):
            ask("cuda:99")


def test_the_hosts_tensors_give_tensors():
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    model, columns, places = model_of("points"), columns_of("points"), places_of("points", 30)
    found = model.estimate({name: torch.from_numpy(array) for name, array in columns.items()})
    assert_same_bytes({k: v.numpy() for k, v in found.items()}, table_as_arrays(model, columns))
    seconds = model.matrix(torch.tensor(places, requires_grad=True), torch.tensor([LATER]))
    wanted = table_as_matrix(model, places, LATER)
    np.testing.assert_array_equal(seconds.numpy(), wanted, strict=True)
    with pytest.raises(TypeError, match="a dense tensor"):
        model.matrix(torch.zeros((2, 2), dtype=torch.bfloat16), LATER)


def test_a_model_keeps_a_runner_for_each_device_and_process(monkeypatch):
    model, made = pickle.loads(pickle.dumps(model_of("zones"))), []
    make = _core.runner_new
    monkeypatch.setattr(_core, "runner_new", lambda *given: made.append(1) or make(*given))

    def ask(device="auto"):
        model.estimate(columns_of("zones"), device=device)
        return model.matrix(np.arange(12), LATER, array=True, device=device).tobytes()

    wanted = ask()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(ask, ["auto"] * 8)) == {wanted}
    assert len(made) == 1
    assert (ask("cpu"), len(made)) == (wanted, 2)

    def ask_in_child():
        assert (ask("cpu"), len(made)) == (wanted, 3)

    child = multiprocessing.get_context("fork").Process(target=ask_in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert pickle.dumps(model) == pickle.dumps(model_of("zones"))

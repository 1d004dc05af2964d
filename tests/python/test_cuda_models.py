"""A model answers CUDA tensors on their GPU, with the bytes of the CPU's table."""

import contextlib
import pickle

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
from odmatch._arrays import Arrays
from odmatch._matrix import Matrix

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
pytestmark = pytest.mark.gpu


def on_gpu(columns):
    return {name: torch.from_numpy(array).cuda() for name, array in columns.items()}


def from_gpu(tensors):
    assert all(tensor.is_cuda for tensor in tensors.values())
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


@contextlib.contextmanager
def without_the_host():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Arrays, "parts", None)
        patch.setattr(Matrix, "to_array", None)
        yield


@pytest.mark.parametrize("where", ["auto", "cuda"])
@pytest.mark.parametrize("ends", ENDS)
def test_estimates_have_the_hosts_bytes(ends, where):
    model, columns = model_of(ends), columns_of(ends, 300_001)
    with without_the_host():
        usual = model.estimate(on_gpu(columns), device=where)
        every = model.estimate(on_gpu(columns), device=where, columns=[*TIMES, "extrapolated"])
    assert_same_bytes(from_gpu(usual), table_as_arrays(model, columns))
    assert_same_bytes(from_gpu(every), table_as_arrays(model, columns, TIMES))


@pytest.mark.filterwarnings("ignore:the model saw no distances")
def test_a_planners_columns_and_metres():
    history = towns.invent_traffic(2000, 1)
    for trip in history:
        trip |= {"simple_eta": 0.8 * trip["eta"] + 40, "dist": 6 * trip["eta"] + 300}
    model, dice = odmatch.train(history, device="cpu"), np.random.default_rng(1)
    guesses = np.where(dice.random(600) < 0.1, np.nan, dice.uniform(200, 900, 600))
    columns = columns_of("points") | {"simple_eta": guesses, "dist": 7 * guesses[::-1]}
    with without_the_host():
        found = model.estimate(on_gpu(columns), columns="mean,metres,extrapolated")
    assert_same_bytes(from_gpu(found), table_as_arrays(model, columns, ["mean", "metres"]))


def test_shapes_broadcast_and_types_widen():
    model, zones = model_of("zones"), np.arange(12, dtype="i4")
    columns = {"origin": zones[::2, None], "destination": zones}
    wanted = model.estimate(columns | {"depart": LATER}, device="cpu")
    with without_the_host():
        assert_same_bytes(from_gpu(model.estimate(on_gpu(columns) | {"depart": LATER})), wanted)


def test_the_work_is_in_the_current_stream():
    model, columns = model_of("points"), columns_of("points", 100_000)
    wanted, ready = table_as_arrays(model, columns), on_gpu(columns)
    model.estimate(ready)
    late = {name: torch.zeros_like(tensor) for name, tensor in ready.items()}
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()), without_the_host():
        torch.cuda._sleep(500_000_000)
        for name, tensor in late.items():
            tensor.copy_(ready[name])
        assert_same_bytes(from_gpu(model.estimate(late)), wanted)


def test_the_warnings_and_errors_are_the_hosts():
    model, columns = model_of("points"), columns_of("points")
    far = on_gpu(columns | {"origin_lat": columns["origin_lat"] + 3})
    with pytest.warns(odmatch.OdmatchWarning, match="most queries start"), without_the_host():
        model.estimate(far)
    with pytest.raises(ValueError, match="learnt from points"):
        model.estimate(on_gpu(columns_of("zones")))
    columns["origin_lat"][5] = 200
    with pytest.raises(ValueError, match="record 5"):
        model.estimate(on_gpu(columns), strict=True)
    with pytest.warns(odmatch.OdmatchWarning, match="record 5"):
        assert model.estimate(on_gpu(columns))["p10"].isnan().nonzero().tolist() == [[5]]


@pytest.mark.parametrize("case", ["milliseconds", "date", "cpu", "adapt"])
@pytest.mark.filterwarnings("ignore::odmatch.OdmatchWarning")
def test_the_host_answers_what_the_gpu_cannot(case):
    model, columns = model_of("points"), columns_of("points")
    options = {"adapt": True} if case == "adapt" else {}
    columns |= {"eta": np.full(600, 700.0)} if options else {}
    columns |= {"depart": np.full(600, 20300609)} if case == "date" else {}
    wanted = table_as_arrays(model, columns, **options)
    columns["depart"] = columns["depart"] * (1000 if case == "milliseconds" else 1)
    found = model.estimate(on_gpu(columns), device="cpu" if case == "cpu" else "auto", **options)
    assert_same_bytes(from_gpu(found), wanted)


@pytest.mark.parametrize("where", ["auto", "cuda", "cpu"])
@pytest.mark.parametrize(("ends", "column"), [("points", "mean"), ("zones", "p90")])
def test_a_matrix_has_the_hosts_bytes(ends, column, where):
    model, places, departs = model_of(ends), places_of(ends, 701), [LATER, LATER + 30_000]
    places[7] = places[3]
    wanted, tensor = table_as_matrix(model, places, departs, column), torch.tensor(places).cuda()
    with contextlib.nullcontext() if where == "cpu" else without_the_host():
        found = {
            "many": model.matrix(tensor, departs, column=column, device=where),
            "one": model.matrix(tensor, departs[1], column=column, device=where),
        }
    assert_same_bytes(from_gpu(found), {"many": wanted, "one": wanted[1]})


def test_the_gpu_fills_the_hosts_arrays_and_tables():
    model = pickle.loads(pickle.dumps(model_of("points")))
    places, columns = places_of("points", 701), columns_of("points", 100_000)
    assert model.matrix(places, LATER, device="cuda") == model.matrix(places, LATER, device="cpu")
    found = model.matrix(places, [LATER], array=True, device="cuda")
    np.testing.assert_array_equal(found, table_as_matrix(model, places, LATER), strict=True)
    assert_same_bytes(model.estimate(columns, device="cuda"), table_as_arrays(model, columns))


def test_training_on_the_gpu_gives_the_cpus_model():
    history = towns.invent_traffic(2000, 1)
    models = [odmatch.train(history, timezone=towns.NEW_YORK, device=d) for d in ("cuda", "cpu")]
    assert pickle.dumps(models[0]) == pickle.dumps(models[1])

"""match_pairs answers arrays and tensors in their own kind."""

from datetime import datetime

import numpy as np
import pytest

import odmatch

NAMES = ["estimate", "matches", "eta_z", "trajlen", "spread"]


def arrays_of(queries):
    ends = [np.array([query["link_id"][end] for query in queries]) for end in (0, -1)]
    more = ("depart", "order_id", "simple_eta")
    return ends, {name: np.array([query[name] for query in queries]) for name in more}


def assert_same(found, table):
    assert list(found) == NAMES
    for name in NAMES:
        np.testing.assert_array_equal(found[name], table[name].to_numpy(), strict=True)


@pytest.mark.parametrize("neighbours", ["others", "past"])
def test_pairs_get_what_trips_get(neighbours, device, history):
    held = odmatch.History("history.msgpack", device=device)
    ends, more = arrays_of(history)
    wanted = held.match(history, neighbours=neighbours, min_matches=3, columns=NAMES)
    assert_same(held.match_pairs(*ends, neighbours=neighbours, min_matches=3, **more), wanted)


def test_any_type_of_id_and_unit_of_time_will_do(history, queries):
    held = odmatch.History(history, neighbours="past", timezone="UTC")
    (origin, destination), more = arrays_of(queries)
    minutes = (more["depart"] // 60).astype("i8").astype("datetime64[m]")
    wanted = held.match(queries, columns=NAMES)
    for kind in ("u8", ">i8", "f8", "U20", "S20", "O", "T"):
        ends = origin.astype(kind), destination.tolist()
        assert_same(held.match_pairs(*ends, depart=minutes, simple_eta=more["simple_eta"]), wanted)


def test_a_unit_of_several_ticks_is_kept():
    held = odmatch.History(
        [{"link_id": [1], "eta": 60, "depart": 0}], neighbours="past", timezone="UTC"
    )
    found = held.match_pairs(
        1, 1, depart=np.array([5, 6], "M8[10s]"), simple_eta=np.timedelta64(3, "500ms")
    )
    assert (found["matches"].tolist(), found["estimate"].tolist()) == ([0, 1], [1.5, 1.5])


def test_shapes_broadcast(history):
    held, links = odmatch.History(history), np.arange(300)
    grid = held.match_pairs(links[:, None], links)
    assert grid["matches"].shape == (300, 300)
    assert grid["estimate"].flags.writeable
    for origin in (0, 2, 299):
        np.testing.assert_array_equal(
            grid["estimate"][origin], held.match_pairs(origin, links)["estimate"]
        )
    assert held.match_pairs(0, 2)["matches"] == grid["matches"][0, 2] > 1
    assert np.array_equal(np.isnan(grid["estimate"]), grid["matches"] < 2)
    assert held.match_pairs(links[:0], 1)["matches"].shape == (0,)


def test_a_pair_that_is_no_ids_keeps_its_place(history):
    with pytest.warns(odmatch.OdmatchWarning, match="record 1: origin or destination holds 0.5"):
        found = odmatch.History(history).match_pairs([0, 0.5, np.nan], 0, simple_eta=60)
    assert np.isnan(found["estimate"]).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"origin": np.zeros(3, int)}, ValueError, r"origin is .*\(3,\) and destination .*\(2,\)"),
        ({"origin": np.ones(2, bool)}, TypeError, "origin is a numpy.ndarray of bool .* integers"),
        ({"origin": np.ones(2, "f2")}, TypeError, "origin is a numpy.ndarray of float16"),
        ({"origin": None}, TypeError, "origin is None, but takes a NumPy array or a PyTorch"),
        ({"origin": [[1], [2, 3]]}, TypeError, "origin is the list"),
        ({"origin": np.array([1, "a"], object)}, TypeError, "origin takes .* all of one type"),
        ({"origin": np.array([1.0, True], object)}, TypeError, "one type .*bool and float"),
        ({"depart": [datetime(2020, 8, 1), 1596240000]}, TypeError, "depart takes .* of one type"),
        ({"origin": np.ma.array([1, 2], mask=[0, 1])}, TypeError, "without a mask"),
        ({"depart": np.ones(2, "f4")}, TypeError, "float32 rounds Unix times"),
        ({"depart": np.ones(2, "m8[s]")}, TypeError, "depart is .* takes .* datetime64"),
        ({"neighbours": "past"}, TypeError, 'depart is None, but neighbours="past" needs it'),
    ],
)
def test_wrong_arguments(changes, error, message):
    with pytest.raises(error, match=message):
        odmatch.History().match_pairs(**{"origin": [1, 2], "destination": [3, 4], **changes})


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed")


def test_tensors_are_answered_on_their_device(torch, device, history, queries):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch cannot use the GPU")
    held = odmatch.History(history, neighbours="past")
    ends, more = arrays_of(queries)
    origin, destination = (torch.tensor(end, device=device) for end in ends)
    depart = torch.tensor(more["depart"], device=device, requires_grad=True)
    found = held.match_pairs(origin, destination, depart=depart, simple_eta=more["simple_eta"])
    assert {answer.device for answer in found.values()} == {origin.device}
    on_host = {name: answer.cpu().numpy() for name, answer in found.items()}
    assert_same(on_host, held.match(queries, columns=NAMES))


def test_wrong_tensors(torch):
    links = torch.arange(2)
    with pytest.raises(ValueError, match="origin on cpu, destination on meta"):
        odmatch.History().match_pairs(links, links.to("meta"))
    with pytest.raises(
        TypeError, match=r"origin is a torch.Tensor of torch.bfloat16 with shape \(2,\)"
    ):
        odmatch.History().match_pairs(links.bfloat16(), links)

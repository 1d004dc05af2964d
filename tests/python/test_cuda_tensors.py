"""match_pairs answers CUDA tensors on their GPU, with the bits that the host gives."""

import numpy as np
import pytest

import odmatch
import trips

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
pytestmark = pytest.mark.gpu


@pytest.fixture
def columns(history):
    """The history's own trips as queries, each many times and with another guess."""
    count, dice = 2_200_000, np.random.default_rng(1)
    picks = dice.integers(len(history), size=count)
    each = {
        "origin": [trip["link_id"][0] for trip in history],
        "destination": [trip["link_id"][-1] for trip in history],
        "order_id": [trip["order_id"] for trip in history],
        "depart": [trip["depart"] for trip in history],
    }
    guesses = np.where(dice.random(count) < 0.1, np.nan, dice.uniform(-100, 3000, count))
    return {name: np.array(values)[picks] for name, values in each.items()} | {
        "simple_eta": guesses
    }


def on_gpu(columns):
    return {name: torch.from_numpy(array).cuda() for name, array in columns.items()}


def assert_same(found, wanted):
    assert list(found) == list(wanted)
    for name, array in wanted.items():
        assert found[name].is_cuda
        np.testing.assert_array_equal(found[name].cpu().numpy(), array, name, strict=True)


def without_the_host(held, monkeypatch, tensors, **rule):
    with monkeypatch.context() as patch:
        patch.setattr(held, "_answer", None)
        return held.match_pairs(**tensors, **rule)


@pytest.mark.parametrize("where", ["auto", "cuda"])
@pytest.mark.parametrize(
    "rule", [{"neighbours": "others"}, {"neighbours": "past", "max_age": "1h"}]
)
def test_the_bits_are_the_hosts(where, rule, history, columns, monkeypatch):
    held = odmatch.History(history + trips.invent(30_000, seed=3), device=where)
    held.add(trips.invent(500, seed=4))  # a second index
    found = without_the_host(held, monkeypatch, on_gpu(columns), min_matches=3, **rule)
    assert held.stats["matched_rows"] == (found["matches"] > 0).sum() > 0
    assert_same(found, held.match_pairs(**columns, min_matches=3, **rule))


def test_the_work_is_in_the_current_stream(history, columns, monkeypatch):
    held = odmatch.History(history, device="cuda", neighbours="others")
    wanted, ready = held.match_pairs(**columns), on_gpu(columns)
    without_the_host(held, monkeypatch, ready)
    late = {name: torch.zeros_like(tensor) for name, tensor in ready.items()}
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        for name, tensor in late.items():
            tensor.copy_(ready[name])
        assert_same(without_the_host(held, monkeypatch, late), wanted)


def test_shapes_broadcast_and_types_widen(history, monkeypatch):
    held, links = odmatch.History(history, neighbours="past"), np.arange(200, dtype="i4")
    more = {"depart": trips.FIRST_DEPARTURE + 9000, "simple_eta": np.float32(60.1)}
    tensor = torch.from_numpy(links).cuda()
    tensors = {"origin": tensor[::2, None], "destination": tensor} | more
    wanted = held.match_pairs(links[::2, None], links, **more)
    assert_same(without_the_host(held, monkeypatch, tensors), wanted)


def test_a_leak_is_still_noticed(history, columns, monkeypatch):
    with pytest.warns(odmatch.OdmatchWarning, match="a trip matched itself"):
        without_the_host(odmatch.History(history, neighbours="all"), monkeypatch, on_gpu(columns))


@pytest.mark.parametrize("case", ["milliseconds", "cpu", "learnt", "dropped"])
def test_the_host_answers_what_the_gpu_cannot(case, history, columns):
    options = {"cpu": {"device": "cpu"}, "dropped": {"max_trips": 400}}.get(case, {})
    held = odmatch.History(history, neighbours="past", **options)
    if case == "learnt":
        held.match(trips.invent(100, seed=3), learn=True)
    few = {name: array[:5000] for name, array in columns.items()}
    wanted = held.match_pairs(**few)
    few["depart"] = few["depart"] * (1000 if case == "milliseconds" else 1)
    assert_same(held.match_pairs(**on_gpu(few)), wanted)

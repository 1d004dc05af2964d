"""What the pipeline tests and the Python tests share."""

import pytest

import trips


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def history():
    """The trips in history.msgpack."""
    invented = trips.invent(600, seed=1)
    trips.write("history.msgpack", invented)
    return invented


@pytest.fixture
def queries():
    """The trips in query.msgpack."""
    invented = trips.invent(200, seed=2)
    trips.write("query.msgpack", invented)
    return invented

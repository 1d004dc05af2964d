"""What the pipeline tests and the Python tests share."""

import signal

import pytest

import trips
from launching import BUILD_TIMEOUT, TIMEOUT


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _deadline(request):
    """For waits that have no time-out of their own, such as on a pipe or inside the package."""
    seconds = TIMEOUT + (BUILD_TIMEOUT if request.node.get_closest_marker("builds") else TIMEOUT)
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"it still hangs after {seconds} seconds"))
    signal.alarm(seconds)
    yield
    signal.alarm(0)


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

"""Every test runs in an empty folder of its own. A warning that a test does not expect fails it."""

import os
import signal

import pytest

pytest.register_assert_rewrite("expected")

import odmatch  # noqa: E402
import trips  # noqa: E402


def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    config.addinivalue_line("filterwarnings", "error::odmatch.OdmatchWarning")
    config.addinivalue_line("filterwarnings", "ignore:PySpark does not yet fully support pandas")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _gpu(request):
    if request.node.get_closest_marker("gpu"):
        try:
            odmatch.History(trips.invent(1, seed=1), device="cuda")
        except RuntimeError as error:
            (pytest.fail if os.environ.get("ODM_REQUIRE_GPU") else pytest.skip)(str(error))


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

"""Every test runs in an empty folder of its own. A warning that a test does not expect fails it."""

import os
import signal

import pytest

pytest.register_assert_rewrite("expected")

import odmatch  # noqa: E402
import trips  # noqa: E402
from fixtures import _deadline, _own_folder, device, history, queries  # noqa: E402, F401


def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    config.addinivalue_line("filterwarnings", "error::odmatch.OdmatchWarning")
    # Many tests have such toy trips; test_exports.py checks these warnings.
    config.addinivalue_line("filterwarnings", "ignore:.*nearly all (routes have one|travel times)")
    config.addinivalue_line("filterwarnings", "ignore:PySpark does not yet fully support pandas")


@pytest.fixture(autouse=True)
def _gpu(request):
    if request.node.get_closest_marker("gpu"):
        try:
            odmatch.History(trips.invent(1, seed=1), device="cuda")
        except RuntimeError as error:
            (pytest.fail if os.environ.get("ODM_REQUIRE_GPU") else pytest.skip)(str(error))

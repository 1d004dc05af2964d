"""Every test runs in an empty folder of its own, against the plugin in GST_PLUGIN_PATH."""

import fcntl
import functools
import os
import shutil
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("expected", "launching")

import trips  # noqa: E402
from fixtures import _deadline, _own_folder, device, history, queries  # noqa: E402, F401
from launching import BUILD, launch, run_program  # noqa: E402


def pytest_configure():
    # A background job ignores Ctrl-C, and so would every program that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _plugin(tmp_path_factory):
    folders = os.environ.get("GST_PLUGIN_PATH", str(BUILD / "plugins")).split(os.pathsep)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GST_PLUGIN_PATH", os.pathsep.join(os.path.abspath(f) for f in folders if f))
        patch.setenv("GST_REGISTRY", str(tmp_path_factory.mktemp("registry") / "registry.bin"))
        patch.setenv("LC_ALL", "C.UTF-8")
        patch.delenv("LANGUAGE", raising=False)
        found = run_program(["gst-inspect-1.0", "odmatchgpu"])
        assert found.status == 0, f"the plugin is not in {folders}; run ./bootstrap: {found.stderr}"
        # Only now, since other plugins may warn while the registry is made.
        patch.setenv("G_DEBUG", "fatal-warnings")
        yield


@functools.cache
def why_no_gpu():
    """Any other failure of the probe is left for the tests to report."""
    probe = "triptestsrc trips=0 ! odmatchgpu history=- device=cuda ! fakesink"
    errors = launch(probe, stdin=trips.pack_stream(trips.invent(1, seed=1))).errors
    return next((text for text in errors if "no CUDA" in text or "no usable GPU" in text), None)


@pytest.fixture(autouse=True)
def _gpu(request, tmp_path_factory):
    if not request.node.get_closest_marker("gpu"):
        yield
        return
    # The workers of pytest-xdist have their folders side by side.
    own_folder = tmp_path_factory.getbasetemp()
    common_folder = own_folder.parent if "PYTEST_XDIST_WORKER" in os.environ else own_folder
    is_exclusive = request.node.get_closest_marker("gpu_exclusive")
    with Path(common_folder, "gpu.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if is_exclusive else fcntl.LOCK_SH)
        if reason := why_no_gpu():
            (pytest.fail if os.environ.get("ODM_REQUIRE_GPU") else pytest.skip)(reason)
        yield


@pytest.fixture
def build_folder():
    if not (BUILD / "build.ninja").exists() or not shutil.which("meson"):
        pytest.skip("this needs Meson and its build folder; run ./bootstrap")
    return BUILD

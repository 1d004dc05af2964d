"""Which device runs, and what happens when the GPU cannot."""

import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from expected import COLUMNS
from launching import ROOT, job, launch, output_of, refuse, running, succeed, wait_until

MODEL = ROOT / "tests" / "data" / "model-v3-routes.model"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def large_job(device):
    """One thread would index this history so slowly that device=auto starts the GPU."""
    if not Path("large.msgpack").exists():
        succeed("triptestsrc trips=500000 seed=1 ! msgpacksink location=large.msgpack")
        succeed("triptestsrc trips=2000 seed=2 ! msgpacksink location=few.msgpack")
    match = f"threads=1 window=32 device={device}"
    return "-m " + job("few.msgpack", "large.msgpack", match=match, sink=COLUMNS)


@contextlib.contextmanager
def nearly_full_gpu():
    """A context's size depends on the GPU, so blocks are freed until a tiny job just fits."""
    log = Path("filler.log")
    log.touch()
    command = [sys.executable, Path(__file__).with_name("fill_gpu.py"), log]
    with running(command, stdin=subprocess.PIPE, bufsize=0) as filler:
        for n_freed in range(1, 32):
            filler.stdin.write(b"\n")
            wait_until(lambda n=n_freed: log.read_text().count("freed") == n, filler)
            if (tiny_job := launch(job(match="device=cuda"))).status == 0:
                break
        assert tiny_job.status == 0, tiny_job.stderr
        yield


@pytest.mark.usefixtures("history", "queries")
def test_cuda_without_a_gpu_never_falls_back():
    error = refuse(job(match="device=cuda"), env=NO_GPU)
    assert "no usable GPU" in error or "no CUDA" in error
    assert "device=cpu" in error


@pytest.mark.usefixtures("history", "queries")
def test_auto_keeps_a_small_job_on_the_cpu():
    stats = succeed("-m " + job()).stats
    assert stats["device"] == "cpu"
    assert "too small" in stats["reason"] or "no CUDA" in stats["reason"]


def test_auto_without_a_gpu_says_why_it_took_the_cpu():
    stats = succeed(large_job("auto"), env=NO_GPU).stats
    assert stats["device"] == "cpu"
    assert "no usable GPU" in stats["reason"] or "no CUDA" in stats["reason"]


def training(device):
    return f"msgpacksrc location=history.msgpack ! etatrain device={device} location=out.msgpack"


def estimating(device):
    reduce = f"etareduce model={MODEL} device={device}"
    return f"msgpacksrc location=history.msgpack ! {reduce} ! msgpacksink location=out.msgpack"


@pytest.mark.parametrize("pipeline", [training, estimating])
@pytest.mark.usefixtures("history")
def test_a_model_on_cuda_without_a_gpu_never_falls_back(pipeline):
    assert "device=cpu" in refuse(pipeline("cuda"), env=NO_GPU)


@pytest.mark.gpu
@pytest.mark.parametrize("pipeline", [training, estimating])
@pytest.mark.usefixtures("history")
def test_a_model_gives_the_same_bytes_on_the_gpu(pipeline):
    assert output_of(pipeline("cuda")) == output_of(pipeline("cpu"))


@pytest.mark.gpu
def test_auto_takes_the_gpu_for_a_large_history():
    stats = succeed(large_job("auto")).stats
    assert (stats["device"], stats["reason"]) == ("cuda:0", "the history is large")
    assert Path("out.msgpack").read_bytes() == output_of(large_job("cpu"))


@pytest.mark.gpu
@pytest.mark.usefixtures("history", "queries")
def test_a_gpu_is_chosen_by_its_number():
    assert succeed("-m " + job(match="device=cuda:0")).stats["device"] == "cuda:0"
    assert "there is no GPU cuda:99" in refuse(job(match="device=cuda:99"))


@pytest.mark.gpu
@pytest.mark.gpu_exclusive
@pytest.mark.usefixtures("history", "queries")
def test_a_full_gpu_fails_cuda_and_makes_auto_fall_back():
    wanted = output_of(large_job("cpu"))
    with nearly_full_gpu():
        error = refuse(large_job("cuda"))
        stats = succeed(large_job("auto")).stats
    assert "the GPU is out of memory" in error
    assert "device=cpu" in error
    assert stats["device"] == "cpu"
    assert "the GPU is out of memory" in stats["reason"]
    assert Path("out.msgpack").read_bytes() == wanted

"""What the build does with a CUDA toolkit that cannot be used, and with old GPUs."""

import os
import shutil
from pathlib import Path

import pytest

from launching import ROOT, run_program

BROKEN = 'echo "unsupported GNU version" >&2; exit 1'


def with_programs(**scripts):
    """An environment that finds these shell scripts first."""
    Path("bin").mkdir()
    for name, script in scripts.items():
        path = Path("bin", name.replace("_", "-"))
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def configure(nvcc, cuda):
    if not shutil.which("meson"):
        pytest.skip("this needs Meson; run ./bootstrap")
    options = [f"-Dcuda={cuda}", "-Dgstreamer=disabled", "-Dpython=disabled"]
    outcome = run_program(["meson", "setup", "build", ROOT, *options], env=with_programs(nvcc=nvcc))
    return outcome.status, outcome.stdout.decode()


def test_auto_goes_on_without_a_broken_nvcc_and_says_why():
    status, printed = configure(BROKEN, "auto")
    assert status == 0, printed
    assert "Building for the CPU only" in printed
    assert "unsupported GNU version" in printed
    rules = Path("build/build.ninja").read_text()
    assert "ODM_HAVE_CUDA" not in rules
    assert ".cu.o" not in rules


def test_enabled_stops_at_a_broken_nvcc_and_says_why():
    status, printed = configure(BROKEN, "enabled")
    assert status != 0
    assert "unsupported GNU version" in printed


@pytest.mark.parametrize(
    ("present", "chosen"), [("6.1", ["90"]), ("6.1 8.7 7.0 8.7", ["70", "87"]), ("12.0", ["90"])]
)
def test_only_architectures_that_the_kernels_and_nvcc_know_are_chosen(present, chosen):
    env = with_programs(
        nvidia_smi=rf"printf '%s\n' {present}", nvcc=r"printf 'sm_%s\n' 61 70 87 90"
    )
    outcome = run_program([ROOT / "gpu/find-cuda", "architectures", "nvcc"], env=env)
    assert outcome.stdout.decode().split() == chosen

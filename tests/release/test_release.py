"""Whatever a release offered is still there, and its jobs give its bytes and its messages."""

import json
import os
from pathlib import Path

import pytest

import inputs
import interface
import shell_jobs
from launching import BUILD

RELEASES = {
    path.stem: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.json"))
}
JOBS = [(version, job) for version, pinned in RELEASES.items() for job in pinned["jobs"]]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs")
    inputs.write(path)
    # Other plugins may warn while the registry is made.
    interface.output_of(shell_jobs.environment_for(BUILD, path), "gst-inspect-1.0", "odmatch")
    return path


@pytest.fixture(scope="session")
def _gpu(folder):
    said = shell_jobs.run(shell_jobs.MATCH, BUILD, folder, "cuda")[0]
    if "no CUDA" in said or "no usable GPU" in said:
        (pytest.fail if os.environ.get("ODM_REQUIRE_GPU") else pytest.skip)(said)


@pytest.mark.parametrize("part", interface.PARTS)
@pytest.mark.parametrize("version", RELEASES)
def test_the_interface_remains(version, part, folder):
    if part == "spark":
        pytest.importorskip("pyspark")
    offered = set(interface.PARTS[part](BUILD, shell_jobs.environment_for(BUILD, folder)))
    pinned = RELEASES[version]["interface"][part]
    assert pinned
    assert [fact for fact in pinned if fact not in offered] == []


@pytest.mark.parametrize(("version", "job"), JOBS)
def test_a_job_gives_the_same_output(version, job, folder):
    assert shell_jobs.run(job, BUILD, folder) == RELEASES[version]["jobs"][job]


@pytest.mark.gpu
@pytest.mark.usefixtures("_gpu")
@pytest.mark.parametrize("version", RELEASES)
def test_a_gpu_gives_the_same_output(version, folder):
    pinned = {job: said for job, said in RELEASES[version]["jobs"].items() if "$device" in job}
    assert {job: shell_jobs.run(job, BUILD, folder, "cuda") for job in pinned} == pinned

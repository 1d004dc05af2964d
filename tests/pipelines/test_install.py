"""What meson install gives is enough to run pipelines and to build against."""

import re
import shlex
from pathlib import Path

import pytest

import trips
from expected import COLUMNS, assert_answers
from launching import BUILD, BUILD_TIMEOUT, ROOT, job, odmatch, run_program, succeed
from serving import serving

MATCH = ["match", "query.msgpack", "--history", "history.msgpack"]


def printed_by(*command, env=None):
    outcome = run_program(command, env=env)
    assert outcome.status == 0, outcome.stdout.decode() + outcome.stderr
    return outcome.stdout.decode()


@pytest.fixture
def installed(build_folder, tmp_path):
    """Installs under the test's folder, and gives a function that finds a file there."""
    printed_by(
        "meson", "install", "-C", build_folder, "--no-rebuild", "--destdir", tmp_path / "root"
    )

    def find(name):
        (path,) = (tmp_path / "root").rglob(name)
        return path

    return find


def exports_of(library):
    return set(printed_by("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())


def test_the_plugin_runs(installed, queries, history):
    plugin = installed("gstreamer-1.0/libgstodmatch.so")
    env = {"GST_PLUGIN_PATH": str(plugin.parent), "GST_REGISTRY": str(Path("registry").resolve())}
    assert str(plugin) in printed_by("gst-inspect-1.0", "odmatch", env=env | {"G_DEBUG": ""})
    succeed(job(sink=COLUMNS), env=env)
    assert_answers(trips.read(), queries, history)


def test_the_plugin_finds_the_arrow_module(installed, build_folder, history):
    if not (build_folder / "common/modules/libodmatch-arrow.so").exists():
        pytest.skip("this build has no Arrow module")
    line = [
        "features",
        "history.msgpack",
        "--ages",
        "1h",
        "--columns",
        "link_id",
        "-o",
        "a.parquet",
    ]
    loaded = run_program([installed("bin/odmatch"), *line], env={"LD_DEBUG": "files"}).stderr
    assert set(re.findall(r"calling init: (\S+lib\S*arrow\S+)", loaded))
    assert f"calling init: {build_folder}" not in loaded
    assert f"{len(history)}\n" in printed_by(installed("bin/odmatch"), "info", "a.parquet")


def test_the_plugin_loads_without_cuda_and_shows_only_its_entry_points(installed):
    plugin = installed("libgstodmatch.so")
    assert "libcuda" not in printed_by("readelf", "--dynamic", plugin)
    assert exports_of(plugin) == {"gst_plugin_odmatch_get_desc", "gst_plugin_odmatch_register"}


def test_the_library_exports_exactly_what_the_one_header_declares(installed):
    header = installed("*.h")
    assert header.name == "odmatch.h"
    declared = set(re.findall(r"^ODM_API [^(]*?(\w+) \(", header.read_text(), re.MULTILINE))
    assert "odm_batch_new" in declared
    assert exports_of(installed("libodmatch.so")) == declared


def test_the_command_runs_wherever_its_tree_is_put(installed, queries, history):
    command, plugin = installed("bin/odmatch"), installed("libgstodmatch.so")
    assert str(plugin) in printed_by(command, "info")
    assert printed_by(command, *MATCH) == odmatch("", *MATCH).stdout.decode()
    assert ".TH ODMATCH 1" in installed("man/man1/odmatch.1").read_text()


def test_nothing_installed_looks_for_libraries_in_the_build_folder(installed):
    for name in ("bin/odmatch", "bin/odmatch-serve", "libgstodmatch.so", "libodmatch.so"):
        dynamic = printed_by("readelf", "--dynamic", installed(name))
        for path in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", dynamic):
            assert re.fullmatch(r"\$ORIGIN/[^:]*\.\./odmatch", path)


def test_the_service_reads_parquet_and_has_its_map(installed, queries, history):
    odmatch("match query.msgpack --history history.msgpack --columns link_id -o a.parquet")
    with serving("--history history.msgpack", installed("bin/odmatch")) as service:
        assert len(service.ask("/trips", Path("a.parquet").read_bytes())[1]) == len(queries)
        assert "<canvas" in service.ask("/")[1]
        assert str(BUILD) not in Path(f"/proc/{service.process.pid}/maps").read_text()


# ---- Without the build folder's environment ----


@pytest.fixture
def _bare_environment(monkeypatch):
    for name in ("GST_PLUGIN_PATH", "LD_LIBRARY_PATH", "G_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GST_REGISTRY", str(Path("registry").resolve()))


@pytest.mark.usefixtures("_bare_environment")
def test_the_command_and_its_printed_line_need_no_settings(installed, queries, history):
    Path("link").symlink_to(installed("bin/odmatch"))
    command = ["./link", *MATCH, f"--{COLUMNS}", "-o", "out.msgpack"]
    printed_by(*command)
    assert_answers(trips.read(), queries, history)
    Path("out.msgpack").rename("first")
    line = printed_by(*command, "--print-pipeline")
    assert str(installed("gstreamer-1.0")) in line
    printed_by("sh", "-c", line)
    assert Path("out.msgpack").read_bytes() == Path("first").read_bytes()


def test_the_command_says_so_if_its_plugin_is_gone(installed, tmp_path):
    plugin = installed("libgstodmatch.so")
    in_real_prefix = "/" / plugin.relative_to(tmp_path / "root")
    if in_real_prefix.exists():
        pytest.skip(f"the command would use {in_real_prefix}")
    plugin.unlink()
    outcome = run_program([installed("bin/odmatch"), "info"])
    assert outcome.status == 1
    assert str(in_real_prefix) in outcome.stderr


@pytest.mark.usefixtures("_bare_environment")
def test_a_program_builds_with_pkg_config_alone(installed, tmp_path):
    if run_program(["pkg-config", "gstreamer-app-1.0"]).status != 0:
        pytest.skip("gstreamer-app-1.0 is not installed")
    description = installed("odmatch.pc")
    description.write_text(description.read_text().replace("prefix=", f"prefix={tmp_path}/root", 1))
    env = {
        "PKG_CONFIG_PATH": str(description.parent),
        "LD_LIBRARY_PATH": str(installed("libodmatch.so").parent),
        "GST_PLUGIN_PATH": str(installed("gstreamer-1.0")),
    }
    flags = printed_by("pkg-config", "--cflags", "--libs", "odmatch", "gstreamer-app-1.0", env=env)
    printed_by("cc", ROOT / "pipelines/examples/embed.c", "-o", "embed", *shlex.split(flags))
    trips.write("history", [{"link_id": [1, 2], "eta": 30}] * 2)
    assert printed_by("./embed", "history", "1", "2", "9", env=env).startswith("30.0 seconds")


# ---- Other processors ----


@pytest.mark.builds
def test_the_core_passes_its_tests_on_aarch64():
    """The quick ones. The script alone runs them all."""
    names = ["batch", "matching", "placement", "runs", "saved", "scanners"]
    outcome = run_program([ROOT / "tests/cross/run", *names], timeout=BUILD_TIMEOUT)
    if outcome.status == 77:
        pytest.skip(outcome.stderr.splitlines()[-1])
    assert outcome.status == 0, outcome.stdout.decode() + outcome.stderr
    assert re.search(rf"^Ok: +{len(names)}\b", outcome.stdout.decode(), re.MULTILINE)
    log = ROOT / "build-aarch64" / "meson-logs" / "testlog.txt"
    assert re.search(r"^ok \d+ .*neon(?!.*SKIP)", log.read_text(), re.MULTILINE | re.IGNORECASE)

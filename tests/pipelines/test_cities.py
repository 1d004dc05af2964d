"""On whole cities the answers are the reference's, and the same bytes however they are made."""

from pathlib import Path

import pytest

import cities
import trips
from expected import COLUMNS, assert_rows_agree, properties_of
from launching import job, output_of, succeed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=cities.NAMES)
def prepared_city(request):
    return cities.City(request.param)


@pytest.fixture
def city(prepared_city):
    for path in prepared_city.folder.glob("*.msgpack"):
        Path(path.name).symlink_to(path)
    return prepared_city


def on_cpu(rule):
    return output_of(job(match=f"{rule} device=cpu", sink=COLUMNS))


@pytest.mark.parametrize("mode", cities.MODES)
@pytest.mark.parametrize("window", cities.WINDOWS)
def test_every_row_is_the_references(city, window, mode, device):
    rule = properties_of(city.rule(window, mode))
    outcome = succeed("-m " + job(match=f"{rule} device={device}", sink=COLUMNS))
    assert outcome.stats["device"].startswith(device)
    assert_rows_agree(trips.read(), city.answers(window, mode))
    if device != "cpu":
        assert Path("out.msgpack").read_bytes() == on_cpu(rule)


@pytest.mark.parametrize("mode", cities.MODES)
def test_bytes_do_not_depend_on_batches_or_threads(city, mode, device):
    rule = properties_of(city.rule(10, mode))
    wanted = on_cpu(rule)
    for batch_size, threads in [(1, 2), (1000, 1), (0, 7)]:
        source = f"batch-size={batch_size} threads={threads}"
        match = f"{rule} device={device} threads={threads}"
        assert output_of(job(source=source, match=match, sink=COLUMNS)) == wanted, source


@pytest.mark.parametrize(
    ("window", "mode"), [(1, "others"), (10, "all"), (10, "past"), (32, "aged")]
)
def test_two_matchers_give_the_bytes_of_one(city, window, mode, device):
    rule = properties_of(city.rule(window, mode))
    both = f"{rule} device={device} ! odmatchgpu history=newer.msgpack {rule} device={device}"
    assert output_of(job(history="older.msgpack", match=both, sink=COLUMNS)) == on_cpu(rule)


def test_a_saved_city_gives_the_bytes_of_its_trips(city, device):
    rule = properties_of(city.rule(10, "past"))
    succeed(
        "triptestsrc trips=0 ! odmatchgpu history=history.msgpack save-history=saved ! fakesink"
    )
    from_saved = output_of(job(history="saved", match=f"{rule} device={device}", sink=COLUMNS))
    assert from_saved == on_cpu(rule)


def test_features_are_those_of_a_chain(city, device):
    youngest, oldest = cities.AGES[city.name]
    source, sink = "msgpacksrc location=history.msgpack", "msgpacksink location=out.msgpack"
    element = f"odfeatures ages={youngest},{oldest} min-age=60 device={device}"
    found = output_of(f"{source} route-ends=10 ! {element} ! {sink}")
    chain = "".join(
        f" ! odmatchgpu history=history.msgpack neighbours=past min-age=60 max-age={age}"
        f" device=cpu ! etareduce prefix=past_{age}_"
        for age in (youngest, oldest)
    )
    assert found == output_of(f"{source}{chain} ! {sink}")
    assert b"neighbours" in found

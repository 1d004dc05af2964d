"""Other people's clients against odmatch serve: routingpy, Prometheus's parser, and Chromium."""

import json
import random
import shutil
from pathlib import Path

import pytest
import routingpy
from prometheus_client.parser import text_string_to_metric_families
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import towns
import trips
from launching import TIMEOUT, odmatch
from serving import serving, train

ODD_IDS = ["<img src=x onerror=alert(1)>", 'a"b\\c;d', str(2**60 + 1)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("clients") / "city.model")


@pytest.fixture
def odd_model():
    """Of zones whose ids a careless page or metric would trip over."""
    history = towns.invent_traffic(1000, 1, "zones")
    for trip in history:
        trip |= {end: ODD_IDS[trip[end]] for end in towns.ENDS if trip[end] < len(ODD_IDS)}
    trips.write("zones", history)
    odmatch("train zones -o zones.model")
    return "zones.model"


def test_routingpy_gets_the_commands_matrix(model):
    dice = random.Random(1)
    points = [towns.point_near(dice, towns.CENTRES["new-york"], 1500) for _ in range(40)]
    towns.write_csv("stops.csv", [{"lat": lat, "lon": lon} for lat, lon in points])
    odmatch(
        f"matrix stops.csv --model {model} --depart 2020-08-04T08:00 --column p90 -o times.json"
    )
    with serving(f"--model {model}") as service:
        client = routingpy.OSRM(service.url)
        places = [point[::-1] for point in points]
        found = client.matrix(places, "driving", depart="2020-08-04T08:00", column="p90")
        assert found.durations == json.loads(Path("times.json").read_text())["durations"]
        assert found.distances is None
        assert [
            len(row)
            for row in client.matrix(places, sources=[0, 5], destinations=[1, 2, 3]).durations
        ] == [3, 3]
        with pytest.raises(routingpy.exceptions.RouterApiError, match="InvalidOptions"):
            client.matrix(places, sources=[40])


def test_prometheus_reads_the_metrics(odd_model):
    trip = {
        "order_id": 'x"}\n',
        "origin": ODD_IDS[0],
        "destination": ODD_IDS[1],
        "eta": 500,
        "depart": 1.6e9,
    }
    with serving(f"--model {odd_model} --learn") as service:
        estimate = service.ask("/trips", [trip, {"origin": 1}])[1][0]["estimate"]
        service.ask('/a"b')
        text = service.ask("/metrics")[1]
    samples = {
        (sample.name.removeprefix("odmatch_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert (
        samples["requests_total", "trips", "200"] == samples["requests_total", "other", "404"] == 1
    )
    assert samples["rows_total", "model"] == samples["rows_total", "none"] == 1
    assert samples["bad_records_total",] == samples["history_trips",] == 1
    assert samples["request_duration_seconds_bucket", "trips", "+Inf"] == 1
    assert samples["mean_relative_error",] == pytest.approx(abs(estimate / 500 - 1))


class Page:
    def __init__(self, driver):
        self.driver = driver

    def __getitem__(self, name):
        return self.driver.find_element("id", name)

    def picture(self):
        return self.driver.execute_script("return city.toDataURL() + zones.innerHTML")

    def wait(self, condition):
        WebDriverWait(self.driver, TIMEOUT, 0.05).until(lambda _: condition())

    def open(self, service):
        self.driver.get(service.url)
        self.wait(self["legend"].is_displayed)

    def assert_changes(self, act):
        before = self.picture()
        act()
        self.wait(lambda: self.picture() != before)

    def click(self, x, y):
        webdriver.ActionChains(self.driver).move_to_element_with_offset(
            self["city"], x, y
        ).click().perform()

    def slide(self):
        self["hour"].send_keys(webdriver.Keys.RIGHT * 5)


@pytest.fixture
def page():
    if not (driver_path := shutil.which("chromedriver")):
        pytest.skip("this needs Chromium; run ./bootstrap --test")
    options = webdriver.ChromeOptions()
    for option in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=1200,900"):
        options.add_argument(f"--{option}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield Page(driver)
        assert driver.get_log("browser") == []


def test_the_map_follows_clicks_and_the_slider(model, page):
    with serving(f"--model {model}") as service:
        page.open(service)
        page.assert_changes(lambda: page.click(-60, 40))
        assert not page["trip"].is_displayed()
        page.assert_changes(lambda: page.click(120, -90))
        page.wait(page["trip"].is_displayed)
        assert page["when"].text == "Tuesday, 08:00"
        rush_hour = float(page["estimate"].text.split()[0])
        page.assert_changes(page.slide)
        assert page["when"].text == "Tuesday, 13:00"
        assert float(page["estimate"].text.split()[0]) < 0.85 * rush_hour
        assert page["chart"].find_elements("tag name", "polyline")


def test_zones_get_a_heat_map_and_their_ids_stay_text(odd_model, page):
    with serving(f"--model {odd_model}") as service:
        page.open(service)
        headings = page["zones"].find_elements("css selector", "th[scope=row]")
        assert set(ODD_IDS) < {heading.get_attribute("textContent") for heading in headings}
        assert not page.driver.find_elements("tag name", "img")
        page.assert_changes(page.slide)
        page["from"].send_keys(ODD_IDS[1])
        page["to"].send_keys(ODD_IDS[2] + "\n")
        page.wait(page["trip"].is_displayed)
        assert "Four trips in five" in page["interval"].text

"""Whatever a release offered by name is still there."""

from pathlib import Path

import pytest

from launching import BUILD
from names import names_of


def test_the_names_remain():
    pytest.importorskip("pyspark")
    released = Path(__file__).with_name("names.txt").read_text().splitlines()
    assert released
    assert sorted(set(released) - set(names_of(BUILD))) == []

"""Work that is shared among threads gives the bytes and the messages of one thread."""

from pathlib import Path

import pytest

import trips
from launching import job, launch, odmatch, output_of

# Rows of about 120 bytes, so that a part is longer than a thread's range of 4 MiB.
N_ROWS = 40_000
HEADER = "order_id;link_id;eta;note\n"


def rows(eta="60,5", note="x" * 90):
    return "".join(f"{n};[{n % 7}, 2];{eta};{note}\n" for n in range(N_ROWS))


TABLES = {
    "plain": lambda: HEADER + rows() + rows(),
    "windows": lambda: (HEADER + rows() + rows()).replace("\n", "\r\n"),
    "rows inside quotes": lambda: HEADER + rows(note='"\n' + "9;[9, 9];9;x\n" * 8 + '"') * 2,
    "another header": lambda: (
        HEADER + rows() + "note;link_id;order_id;eta\n" + rows("7", "8." + "0" * 88)
    ),
    "another decimal mark": lambda: HEADER + rows("60") + rows("60.5") + rows("1.260"),
    "a mark that was relied on": lambda: HEADER + rows("60") + rows("1,260") + rows("60.5"),
    "bad rows": lambda: HEADER + rows() + rows("soon") + "1;2\n",
}


@pytest.mark.parametrize("table", TABLES)
def test_csv_in_ranges_is_csv_in_order(table):
    def outcome_of(source):
        sink = "msgpacksink location=out.msgpack layout=rows columns=order_id,link_id,eta"
        Path("out.msgpack").write_bytes(b"")
        said = launch(f"msgpacksrc {source} ! {sink}")
        messages = [line.partition(": ")[2] for line in said.errors + said.warnings]
        return Path("out.msgpack").read_bytes(), messages

    Path("table.csv").write_bytes(text := TABLES[table]().encode())
    Path("table.csv.zst").write_bytes(trips.compress(text))
    written, messages = outcome_of("location=table.csv threads=4")
    assert (written, messages) == outcome_of("location=table.csv.zst")
    assert bool(written) != bool(messages) == (table in ("bad rows", "a mark that was relied on"))


@pytest.mark.usefixtures("history")
@pytest.mark.parametrize("output", ["msgpack", "csv", "jsonl"])
def test_estimates_and_their_text(output):
    queries = trips.invent(300, seed=2)
    queries[5] = trips.without(queries[5], "link_id")
    trips.write("query.msgpack", queries * 250)
    odmatch("train history.msgpack -o model")

    def written(threads, batch_size):
        source, sink = f"batch-size={batch_size}", f"format={output} {threads}"
        return output_of(job(source=source, reduce=f"model=model {threads}", sink=sink))

    assert written("threads=5", 70_001) == written("threads=1", 100)

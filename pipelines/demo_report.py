"""Prints the demo's report: demo_report.py OUTPUT MESSAGES NANOSECONDS"""

import itertools
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import msgpack

ROWS_SHOWN = 8


def print_line(values: Iterable[object]) -> None:
    cells = (f"{value:.3f}" if isinstance(value, float) else str(value) for value in values)
    print(" ".join(cell.rjust(12) for cell in cells))


def print_first_rows(path: Path) -> None:
    with path.open("rb") as file:
        rows = msgpack.Unpacker(file, unicode_errors="replace")
        rows.read_array_header()
        for number, row in enumerate(itertools.islice(rows, ROWS_SHOWN)):
            if number == 0:
                print_line(row.keys())
            print_line(row.values())


def read_stats(messages: str) -> dict[str, str]:
    """The fields of the odmatch-stats message, as gst-launch-1.0 -m prints it."""
    line = messages.partition("odmatch-stats, ")[2].partition("\n")[0]
    fields = re.findall(r'([\w-]+)=\(\w+\)("(?:\\.|[^"\\])*"|[^,;]*)', line)
    return {name: re.sub(r"\\(.)", r"\1", value.strip('"')) for name, value in fields}


def main() -> None:
    output, seconds = Path(sys.argv[1]), int(sys.argv[3]) / 1e9
    messages = Path(sys.argv[2]).read_text(errors="replace")
    for warning in re.findall(r"^WARNING: from element \S+: (.*)", messages, re.MULTILINE):
        print(f"Warning: {warning}\n", file=sys.stderr)
    stats = read_stats(messages)
    # An interrupted gst-launch-1.0 exits with 0.
    if not stats:
        sys.exit("The job was stopped before its end.")
    queries, trips = int(stats["rows"]), int(stats["history-trips"])
    print_first_rows(output)
    print(f"\nOutput: {queries:,} rows in {output}")
    print(f"Device: {stats['device']} ({stats['device-name']}), because {stats['reason']}")
    print(
        f"Rate:   {queries / seconds:,.0f} queries a second; {seconds:.2f} s in all, "
        f"with start-up and loading {trips:,} history trips"
    )


if __name__ == "__main__":
    main()

"""Adds up JUnit reports into one line: count_results.py REPORT..."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome_of(case: ElementTree.Element) -> str:
    marks = {child.tag for child in case}
    if marks & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in marks else "passed"


def outcomes_in(report: Path) -> list[str]:
    if not report.exists():
        print(f"{report} is missing, so its tests did not finish", file=sys.stderr)
        return ["failed"]
    return [outcome_of(case) for case in ElementTree.parse(report).iter("testcase")]


if __name__ == "__main__":
    counts = Counter(outcome for name in sys.argv[1:] for outcome in outcomes_in(Path(name)))
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    sys.exit(counts["failed"] > 0)

"""Whole cities of trips with the reference's answers, which are slow and so are kept on disk."""

import fcntl
import hashlib
import os
from pathlib import Path

import msgpack
import pytest

import reference
import trips
from launching import BUILD, ROOT

SHARED = Path(os.environ.get("ODM_SHARED", ROOT.parent / "shared")).resolve()
NAMES = ["invented", "porto", "sf"]
WINDOWS = [1, 10, 32]
MODES = ["all", "others", "past", "aged"]

# Each drops matches at both ends, and keeps some.
AGES = {"invented": (600, 3600), "porto": (3 * 86400, 60 * 86400), "sf": (86400, 7 * 86400)}


class City:
    """Its folder holds history.msgpack, the same in two parts, and query.msgpack."""

    def __init__(self, name):
        self.name = name
        self._sources = [
            SHARED / "data" / name / f"{part}.msgpack.zst"
            for part in ("history", "query")
            if name != "invented"
        ]
        if not all(path.exists() for path in self._sources):
            pytest.skip(f"the {name} trips are not in {SHARED}; set ODM_SHARED")
        self.folder = BUILD / "reference-cache" / f"{name}-{self._fingerprint()}"
        self.folder.mkdir(parents=True, exist_ok=True)
        # Under pytest-xdist, one worker does the work while the others wait.
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self.folder / "complete").exists():
                self._prepare()
                (self.folder / "complete").touch()

    def rule(self, window, mode):
        if mode == "aged":
            return reference.Rule(window, "past", *AGES[self.name])
        return reference.Rule(window, mode)

    def answers(self, window, mode):
        return trips.read(self.folder / f"answers-{window}-{mode}")

    def _fingerprint(self):
        inputs = [*self._sources, __file__, reference.__file__, trips.__file__]
        return hashlib.sha256(b"".join(Path(path).read_bytes() for path in inputs)).hexdigest()[:12]

    def _load(self):
        if not self._sources:
            return trips.invent(6000, seed=1), trips.invent(2500, seed=2)
        return [msgpack.unpackb(trips.decompress(path.read_bytes())) for path in self._sources]

    def _prepare(self):
        history, queries = self._load()
        # Only queries that are also in the history tell the modes apart.
        queries += history[:: len(history) // 500]
        trips.write(self.folder / "query.msgpack", queries)
        trips.write(self.folder / "history.msgpack", history)
        trips.write(self.folder / "older.msgpack", history[: len(history) // 3])
        trips.write(self.folder / "newer.msgpack", history[len(history) // 3 :])
        for window in WINDOWS:
            self._write_answers(queries, history, window)

    def _write_answers(self, queries, history, window):
        rules = {mode: self.rule(window, mode) for mode in MODES}
        answers = {mode: [] for mode in MODES}
        all_matches = reference.matches_of(queries, history, window)
        for query, matches in zip(queries, all_matches, strict=True):
            for mode, rule in rules.items():
                neighbours = [trip for trip in matches if rule.allows(query, trip)]
                answers[mode].append(reference.answer(query, neighbours))
        totals = {sum(answer["matches"] for answer in rows) for rows in answers.values()}
        assert len(totals - {0}) == len(MODES), "these trips cannot tell the modes apart"
        for mode, rows in answers.items():
            trips.write(self.folder / f"answers-{window}-{mode}", rows)

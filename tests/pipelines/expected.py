"""Compares the plugin's rows with the reference's."""

import math

import reference

COLUMNS = "columns=order_id,estimate,basis,matches,eta_z,trajlen,spread"
TOLERANCE = 2e-6


def properties_of(rule):
    max_age = -1 if math.isinf(rule.max_age) else rule.max_age
    return (
        f"window={rule.window} neighbours={rule.neighbours} "
        f"min-age={rule.min_age} max-age={max_age}"
    )


def _agrees(name, found, wanted):
    if found is None or wanted is None or name not in ("estimate", "eta_z", "spread"):
        return found == wanted
    return abs(found - wanted) <= TOLERANCE * (wanted if name == "estimate" else 1)


def assert_rows_agree(rows, answers):
    assert len(rows) == len(answers)
    for number, (row, answer) in enumerate(zip(rows, answers, strict=True)):
        agrees = all(_agrees(name, row[name], wanted) for name, wanted in answer.items())
        assert agrees, f"row {number} is {row}, but the reference gives {answer}"


def assert_answers(rows, queries, history, **rule):
    assert_rows_agree(rows, list(reference.answers(queries, history, reference.Rule(**rule))))


def _mask(query, trip, window):
    def flags(links, wanted):
        return [int(link == wanted) for link in links] + [0] * (window - len(links))

    route, links = query["link_id"], trip["link_id"]
    return flags(links[:window], route[0]) + flags(links[-window:], route[-1])


def match_lists(queries, history, most, **settings):
    rule = reference.Rule(**settings)
    return [
        [
            {"order_id": t["order_id"], "eta": t["eta"], "mask": _mask(query, t, rule.window)}
            for t in neighbours[-most:]
        ]
        for query, neighbours in zip(
            queries, reference.neighbours_of(queries, history, rule), strict=True
        )
    ]

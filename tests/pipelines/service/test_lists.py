"""A list in a request is kept, and harms no other request."""

import trips
from serving import serving


def test_a_list_under_same_fails_only_its_request():
    trip = {"origin": 1, "destination": 2, "driver": "a"}
    trips.write("history", [trip | {"eta": 60}])
    with serving("--history history --same driver") as service:
        status, reply = service.ask("/trips", trip | {"driver": ["a"]})
        assert (status, "holds lists" in reply["message"]) == (400, True)
        assert service.ask("/trips", trip)[1][0]["matches"] == 1

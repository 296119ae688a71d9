"""The short form of `./dev stress`."""
from harness import LEVEE
from stress import stress


def test_mixed_work_during_policy_changes_loses_and_leaks_nothing():
    done = stress(clients=32, aliases=8, seconds=5, binary=LEVEE)
    for work in ("small", "large", "refused", "cancelled", "transaction"):
        assert done[work] >= 32
    assert done["policy changes"] > 1

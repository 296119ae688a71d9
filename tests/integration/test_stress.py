"""The short form of `./dev stress`."""
from harness import LEVEE
from stress import stress
from stress_client import MIX


def test_mixed_work_during_policy_changes_loses_and_leaks_nothing():
    done = stress(clients=32, aliases=4, seconds=4, binary=LEVEE)
    for work in MIX:
        assert done[work] >= 8
    assert done["policy changes"] > 1

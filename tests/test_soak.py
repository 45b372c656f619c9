import json
import sys

from support import ROOT, shell


def test_a_short_soak_loses_nothing():
    figures = json.loads(shell(ROOT, sys.executable, "tests/soak.py", "--faults", "14", "--seed", "1"))
    assert (figures["proved"], len(figures["faults"]), figures["starts"] > 2) == (14, 7, True)

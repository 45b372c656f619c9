"""Comparing arms in pairs, with the target as the unit. Pure."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence

from scipy import stats

from askfirst.ablation.trials import Trial
from askfirst.record import Record

ALPHA = 0.05
_POWER = 0.8
_SMALLEST_OF_INTEREST = 0.1


class Comparison(Record):
    a: str
    b: str
    targets: int
    a_better: int
    b_better: int
    difference: float
    """The share that `a` proves, less that of `b`."""
    interval: tuple[float, float]
    p: float
    p_adjusted: float
    significant: bool
    targets_needed: int | None
    verdict: str


def _differences(trials: Sequence[Trial], a: str, b: str) -> list[float]:
    """For each target, over the repeats that both arms finished."""
    proved = {(trial.arm, trial.target, trial.repeat): trial.proved for trial in trials if not trial.lost}
    by_target = defaultdict(list)
    for (arm, target, repeat), won in proved.items():
        if arm == a and (b, target, repeat) in proved:
            by_target[target].append(won - proved[b, target, repeat])
    return [statistics.fmean(differences) for differences in by_target.values()]


def _moments(differences: Sequence[float]) -> tuple[float, float]:
    """With half a target added to each of the four outcomes of a pair, so that few or equal results claim little."""
    size = len(differences) + 2
    mean = sum(differences) / size
    return mean, math.sqrt((sum(d * d for d in differences) + 1) / size - mean**2)


def compare(trials: Sequence[Trial], arms: Sequence[str]) -> list[Comparison]:
    """An exact sign test with Holm's correction, and intervals that hold together with 95% confidence."""
    pairs = {(a, b): found for a, b in itertools.combinations(arms, 2) if (found := _differences(trials, a, b))}
    wins = {pair: (sum(d > 0 for d in found), sum(d < 0 for d in found)) for pair, found in pairs.items()}
    p = {pair: float(stats.binomtest(up, up + down).pvalue) if up + down else 1.0 for pair, (up, down) in wins.items()}
    adjusted, highest = {}, 0.0
    for rank, pair in enumerate(sorted(p, key=p.__getitem__)):
        adjusted[pair] = highest = max(highest, min(1, (len(p) - rank) * p[pair]))
    comparisons = []
    for (a, b), differences in pairs.items():
        count, tail = len(differences), ALPHA / 2 / len(pairs)
        (centre, spread), observed = _moments(differences), statistics.fmean(differences)
        margin = float(stats.t.isf(tail, count + 1)) * spread / math.sqrt(count + 2)
        (up, down), significant = wins[a, b], adjusted[a, b] < ALPHA
        effect = max(abs(observed), _SMALLEST_OF_INTEREST)
        needed = math.ceil((float(stats.norm.isf(tail) + stats.norm.ppf(_POWER)) * spread / effect) ** 2)
        needed = max(needed, count + 1, math.ceil(-math.log2(tail) / effect))
        better, worse = (a, b) if up > down else (b, a)
        verdict = (
            f"{better} does better than {worse} on {max(up, down)} targets, and worse on {min(up, down)}."
            if significant
            else f"The data cannot tell {a} from {b}. About {needed} targets would show a difference of {effect:.0%}."
        )
        comparisons.append(
            Comparison(
                a=a,
                b=b,
                targets=count,
                a_better=up,
                b_better=down,
                difference=observed,
                interval=(max(-1, centre - margin), min(1, centre + margin)),
                p=p[a, b],
                p_adjusted=adjusted[a, b],
                significant=significant,
                targets_needed=None if significant else needed,
                verdict=verdict,
            )
        )
    return comparisons

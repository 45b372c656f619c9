"""Tactics and questions at a goal. The server holds no goals, so each is reached again by the way that led to it."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from askfirst.lean import text
from askfirst.lean.server import goals
from askfirst.lean.server.editor import Said
from askfirst.lean.server.file import File, Gap, is_error, refusal
from askfirst.lean.wire import Described, Goal, Queried, Stepped, Synthesis

_SHOWN = "\ntrace_state\n"


@dataclass(frozen=True)
class _Run:
    states: list[list[str]]
    """The goals after each tactic that worked."""
    error: str | None
    said: list[Said]


@dataclass
class Stepper:
    """For the goals of one declaration."""

    file: File
    defined: Mapping[str, list[goals.Defined]]
    held: list[tuple[Gap, str, Goal]] = field(default_factory=list)
    """Each goal, with the sorry and the tactics that it comes from."""

    def hold(self, gap: Gap, way: str, printed: str) -> Goal:
        self.held.append((gap, way, goal := goals.view(len(self.held), printed, self.defined)))
        return goal

    async def step(self, id: int, tactics: Sequence[str], screened: bool, seconds: float | None) -> Stepped:
        if objection := refusal(joined := "\n".join(tactics), screened):
            return Stepped(error=objection[1])
        if text.SORRY.search(text.blanked(joined)):
            return Stepped(error="the tactic gave up")
        return await self._step(id, tactics, seconds)

    async def knows(self, id: int, tactic: str) -> bool:
        return not (await self._run(id, [f"first | skip | {tactic}"], None)).error

    async def query(self, id: int, kind: str, fields: Mapping[str, list[str] | str], seconds: float | None) -> Queried:
        asked = next(iter(fields.values()), "")
        if kind == "describe":
            return Queried(found=tuple(await describe(self.file, self.held[id][0].above, asked)))
        if kind == "replay":
            run = await self._run(id, ["skip", *asked], seconds, named=False)
            return Queried(states=tuple(map(tuple, run.states)), error=run.error)
        if kind not in ("claim", "typeOf", "instance"):
            return Queried(
                error="This kind of query needs askfirst's own worker, and Lean's language server stands in."
            )
        if objection := refusal(str(asked), True):
            return Queried(error=objection[1])
        if kind == "typeOf":
            run = await self._run(id, [f"have asked := ({asked})"], seconds)
            types = dict(goals.entries_of(run.states[0][0] if run.states else ""))
            return Queried(error=run.error, text=f"{asked} : {types.get('asked')}")
        posed = await self._step(id, [f"suffices _ : ({asked}) from sorry"], seconds)
        if kind == "claim" or posed.error:
            return Queried(error=posed.error, goals=posed.goals)
        error = (await self._run(posed.goals[0].id, ["infer_instance"], seconds)).error
        return Queried(synthesis=Synthesis(found=None if error else "inferInstance", trace=error or "", candidates=()))

    async def _step(self, id: int, tactics: Sequence[str], seconds: float | None) -> Stepped:
        run = await self._run(id, tactics, seconds)
        if not run.states:
            return Stepped(error=run.error)
        way = f"{self._way(id)}focus\n{_block(tactics[: len(run.states)], ' ')}\n"
        left = [self.hold(self.held[id][0], f"{way}rotate_left {n}\n", goal) for n, goal in enumerate(run.states[-1])]
        offered = (one.text.partition(":")[2] for one in run.said if one.text.startswith("Try th"))
        scripts = (" ".join(script.split()) for offer in offered for script in offer.split("[apply]"))
        return Stepped(done=len(run.states), goals=tuple(left), suggestions=tuple(filter(None, scripts)))

    def _way(self, id: int, named: bool = True) -> str:
        _, way, goal = self.held[id]
        return way + (f"rename_i {' '.join(goal.names)}\n" if goal.names and named else "")

    async def _run(self, id: int, tactics: Sequence[str], seconds: float | None, named: bool = True) -> _Run:
        gap = self.held[id][0]
        margin = " " * (len(gap.before.rpartition("\n")[2]) + 2)
        script = f"{gap.before}({'' if gap.is_tactic else 'by '}focus\n"
        script += textwrap.indent(f"{self._way(id, named)}focus\n", margin)
        ends = []
        for tactic in tactics:
            script += textwrap.indent(_block([tactic], "") + _SHOWN, f"{margin}  ")
            ends.append(len(gap.above + script))
        script += f"{margin}all_goals sorry){gap.after}\n"
        said = await self.file.editor.show(self.file.path, gap.above, script, seconds)
        fault, states = next(filter(is_error, said), None), []
        for end in ends:
            shown = [one.text for one in said if one.at == end + 1 - len(_SHOWN) and one.severity == "information"]
            if fault and (fault.at < end or not shown):
                break
            states.append(goals.goals_in("\n".join(shown)))
        is_whole = len(states) == len(tactics)
        return _Run([] if fault and is_whole else states, fault.text if fault else None, said)


def _block(tactics: Sequence[str], margin: str) -> str:
    return textwrap.indent("\n".join("(" + tactic.replace("\n", "\n ") + "\n)" for tactic in tactics), margin)


async def describe(file: File, above: str, names: Sequence[str]) -> list[Described]:
    """Those of the names that mean something below this text."""
    found = []
    for name in (name for name in names if re.fullmatch(text.NAME, name)):
        asking = f"#check {name}\n#check (@{name} : (_ : Prop))\n"
        said = await file.editor.show(file.path, above, asking, None)
        first, second = ([one for one in said if (one.at - len(above) > asking.index("\n")) == n] for n in (0, 1))
        if first and not any(map(is_error, first)):
            signature = " ".join(first[0].text.split())
            binders = signature[: text.outermost(signature).find(" : ")]
            found.append(
                Described(
                    name=re.split(r"\.\{| ", signature)[0],
                    signature=signature,
                    is_theorem=not any(map(is_error, second)),
                    arity=sum(len(group.split()) for group in re.findall(r"\(([^():]+) : ", binders)),
                    module="",
                    mentions=(),
                    rests_on=(),
                )
            )
    return found

"""Lean answers first: names, signatures, instances and claims, asked at one goal and worded for a reader."""

import dataclasses
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from askfirst.audit.checks import GLANCE, THOROUGH
from askfirst.gate.rules import describe
from askfirst.lean.faults import despite_crashes
from askfirst.lean.library import clipped
from askfirst.lean.names import may_mean
from askfirst.lean.wire import Described, Goal, Queried
from askfirst.protocol.targets import Hole
from askfirst.protocol.unknowns import DeadEnd, Fact
from askfirst.provers.bench import Bench
from askfirst.provers.moves import LIBRARY_CLOSERS
from askfirst.provers.polish import polish
from askfirst.provers.script import script
from askfirst.provers.search import Search
from askfirst.trace.target import TargetState
from askfirst.work.shop import Shop

QueryKind = Literal["name", "words", "pattern", "goal", "signature", "instance", "claim"]

NAME = re.compile(r"[^\W\d][\w'!?]*(?:\.[\w'!?]+)*")
_TYPE_VARIABLES = re.compile(r"\.\{[\w, ]+\}( \{[^:{}]+ : (Type|Sort) \w+\})*(?= )")
"""A signature's universes and leading implicit types, which no one writes."""
_HITS = 8
_SOURCE_LINES = 25
_TRACE_LINES = 25
_SECONDS = 10


@dataclass(frozen=True)
class Reply:
    text: str
    settled: bool = True
    """False if Lean could not decide, or could not read the query."""
    facts: tuple[Fact, ...] = ()


@dataclass(frozen=True)
class Lookup:
    shop: Shop
    known: TargetState
    bench: Bench
    hole: Hole
    goal: Goal

    @classmethod
    async def at(cls, shop: Shop, known: TargetState, bench: Bench, hole: Hole) -> Lookup:
        return cls(shop, known, bench, hole, (await bench.goals(hole))[0])

    async def anew(self) -> Lookup:
        """The worker drops its goals when it is asked for others, and when it is replaced."""
        return await self.at(self.shop, self.known, self.bench, self.hole)

    @despite_crashes
    async def ask(self, kind: QueryKind, query: str) -> Reply:
        return await (await self.anew())._answer(kind, query.strip().strip("`").strip())

    async def _answer(self, kind: QueryKind, query: str) -> Reply:
        if not query and kind != "goal":
            return Reply("The query is empty.", settled=False)
        match kind:
            case "name" if NAME.fullmatch(query):
                return await self._named(query, nearest=True)
            case "name" if not re.fullmatch(r"[\w\s,'?-]+", query) or "_" in query.split():
                return reply if (reply := await self._pattern(query)).settled else await self._words(query)
            case "name" | "words":
                return await self._words(query)
            case "pattern":
                return await self._pattern(query)
            case "goal":
                return await self._for_goal(query)
            case "signature":
                return await self._signature(query)
            case "instance":
                return await self._instance(query)
            case "claim":
                return await self._claim(query)

    async def recheck(self, fact: Fact) -> tuple[Fact, ...]:
        """The fact as it is here and now, if it still is one."""
        if fact.kind == "signature":
            return tuple(map(self.fact_about, await self.describe([fact.query])))
        return (await (self._claim(fact.query, fact) if fact.kind == "claim" else self._instance(fact.query))).facts

    async def describe(self, names: Sequence[str]) -> list[Described]:
        return await self.shop.library.describe(self.bench.worker, self.goal, names)

    async def nearest(self, name: str, count: int) -> list[Described]:
        return await self._search(name, True, count)

    async def absence(self, name: str) -> DeadEnd:
        stem, _, last = name.rpartition(".")
        if last in ("mp", "mpr", "symm", "trans", "le") and not (stem.isalpha() and stem[0].isupper()) and stem:
            if found := await self.describe([stem]):
                return DeadEnd(
                    text=f"`.{last}` does not apply to this as it stands: {self.line(found[0], doc=False)}", by="lean"
                )
            name = stem
        if other := next((k.target for k in self.shop.run.targets.values() if may_mean(name, k.target.decl)), None):
            where = (
                "does not stand above this declaration"
                if other.file == self.known.target.file
                else f"is in {other.file}"
            )
            if other.decl == name or not await self.describe([other.label]):
                return DeadEnd(text=f"`{other.decl}` {where}, and cannot be cited here.", by="lean")
        near = ", ".join(f"`{found.name}`" for found in await self.nearest(name, 3))
        return DeadEnd(
            text=f"There is no `{name}` here" + (f"; the nearest names are {near}." if near else "."), by="lean"
        )

    async def instances_of(self, name: str) -> list[Described]:
        return list((await self._query("instances", name=name, count=_HITS)).found)

    async def related(self, count: int, goal: Goal | None = None) -> Queried:
        return await self._query("related", goal, count=count)

    def line(self, found: Described, doc: bool = True) -> str:
        """A signature, with whatever the reader must know before citing it."""
        remarks = [f"deprecated: use {found.replaced_by}"] if found.replaced_by else []
        if barred := [support.decl for support in found.rests_on if self.shop.is_barred(support)]:
            remarks.append(f"DO NOT USE: the statement of {barred[0]} is false or is being changed")
        elif self.shop.open_under(found.rests_on):
            remarks.append("may be used, but rests on an open sorry or axiom")
        if found.doc and doc:
            remarks.append(textwrap.shorten(found.doc, 140, placeholder=" …"))
        return _TYPE_VARIABLES.sub("", " ".join(found.signature.split())) + (
            f"  -- {'; '.join(remarks)}" if remarks else ""
        )

    def fact_about(self, found: Described) -> Fact:
        usable = not found.replaced_by and (found.is_theorem or found.module in self.shop.library.own)
        fact = self._fact("signature", found.name, self.line(found, doc=False), found.mentions)
        return fact.model_copy(update={"usable": usable, "arity": found.arity * found.is_theorem})

    def _fact(
        self, kind: Literal["signature", "instance", "claim"], query: str, text: str, about: Sequence[str]
    ) -> Fact:
        return Fact(kind=kind, query=query, evidence=text, commit=self.shop.run.snapshot or "", mentions=tuple(about))

    async def _query(self, kind: str, goal: Goal | None = None, **fields: object) -> Queried:
        return await self.shop.library.ask(self.bench.worker, goal or self.goal, kind, **fields)

    async def _search(self, text: str, by_name: bool, count: int) -> list[Described]:
        module = self.bench.sheet.source.module
        return await self.shop.library.search(self.bench.worker, self.goal, module, text, by_name, count)

    def _listed(self, found: Sequence[Described], nothing: str) -> str:
        return "\n".join(map(self.line, found)) or nothing

    async def _words(self, query: str) -> Reply:
        found, fault = await self._search(query, False, _HITS), self.shop.library.fault
        return Reply(self._listed(found, fault or "Nothing that this file imports has these words."), settled=not fault)

    async def _named(self, name: str, nearest: bool) -> Reply:
        exact = await self.describe([name])
        exact += await self.describe([found.replaced_by for found in exact if found.replaced_by])
        near = [d for d in await self.nearest(name, _HITS) if d not in exact] if nearest or not exact else []
        lines = [self.line(found) for found in exact] or [f"There is no `{name}` here."]
        lines += ["Similar names:", *(self.line(found, doc=False) for found in near)] if near else []
        return Reply("\n".join(lines), facts=tuple(map(self.fact_about, exact)))

    async def _signature(self, query: str) -> Reply:
        if not (exact := await self.describe([query]) if NAME.fullmatch(query) else []):
            typed = await self._query("typeOf", term=query)
            if typed.error and NAME.fullmatch(query):
                return await self._named(query, nearest=True)
            return Reply(typed.error or typed.text, settled=not typed.error)
        exact += await self.describe([found.replaced_by for found in exact if found.replaced_by])
        parts = []
        for found in exact:
            parts.append(self.line(found, doc=found.is_theorem))
            parts += [f"-- in {found.module}, line {found.lines[0]}"] if found.lines else []
            if not found.is_theorem:
                parts += self.shop.library.sources_of([found], _SOURCE_LINES)
        return Reply("\n".join(filter(None, parts)), facts=tuple(map(self.fact_about, exact)))

    async def _pattern(self, query: str) -> Reply:
        answer = await self._query("pattern", term=query, count=_HITS + 4)
        nothing = "No statement has this shape. Try a smaller piece of it, or `_` for more of its parts."
        return Reply(answer.error or self._listed(answer.found, nothing), settled=not answer.error)

    async def _for_goal(self, query: str) -> Reply:
        posed = await self._query("claim", statement=query) if query else None
        if posed and posed.error:
            return Reply(posed.error, settled=False)
        answer = await self.related(_HITS + 4, posed.goals[0] if posed else None)
        fitting, others = answer.found[: answer.fitting], answer.found[answer.fitting :]
        lines = ["These apply to the goal:", *(self.line(found, doc=False) for found in fitting)] if fitting else []
        lines += (
            ["These are about the same things:", *(self.line(found, doc=False) for found in others)] if others else []
        )
        return Reply(answer.error or "\n".join(lines) or "No theorem is about the same things.")

    async def _instance(self, query: str) -> Reply:
        answer = await self._query("instance", type=query)
        if not (synthesis := answer.synthesis):
            return Reply(answer.error or "", settled=False)
        verdict = f"`{query}` is found: {synthesis.found}" if synthesis.found else f"There is no instance `{query}`."
        lines = [
            verdict,
            "The synthesis trace:",
            clipped(synthesis.trace.split("\n"), 6 if synthesis.found else _TRACE_LINES),
        ]
        if not synthesis.found and (candidates := await self.describe(synthesis.candidates[:_HITS])):
            lines += ["Instances of that shape:", *(self.line(found, doc=False) for found in candidates)]
        return Reply("\n".join(lines), facts=(self._fact("instance", query, verdict, answer.mentions),))

    async def _claim(self, query: str, earlier: Fact | None = None) -> Reply:
        """The search, between a glance for a counterexample and a thorough look. An earlier proof spares the search."""
        posed, worker = await self._query("claim", statement=query), self.bench.worker
        if posed.error:
            return Reply(posed.error, settled=False)
        (beside,) = posed.goals

        async def disproof(effort: int) -> Reply | None:
            if not (found := (await worker.refute(beside, effort, [], _SECONDS)).counterexample):
                return None
            values = ", ".join(f"{name} := {value}" for name, value in found.values)
            text = f"`{query}` is FALSE{f' for {values}' if values else ''}."
            if found.rests_on:
                return Reply(f"{text} That rests on {', '.join(map(describe, found.rests_on))}.")
            return Reply(text, facts=(self._fact("claim", query, text, posed.mentions),))

        if not (earlier and earlier.proof) and (reply := await disproof(GLANCE)):
            return reply
        proof = earlier.proof if earlier else await self._prove(beside)
        if proof:
            stepped = await worker.step(beside, f"exact {proof}", _SECONDS)
            if not stepped.error and not stepped.goals and not any(map(self.shop.is_barred, stepped.rests_on)):
                if assumed := ", ".join(map(describe, self.shop.open_under(stepped.rests_on))):
                    return Reply(f"`{query}` follows from {assumed}, {proof}")
                text = f"`{query}` holds, {proof}"
                fact = self._fact("claim", query, text, posed.mentions).model_copy(update={"proof": proof})
                return Reply(text, facts=(fact,))
        undecided = "Undecided: no counterexample among small values, and no routine proof. It may well be true."
        return await disproof(THOROUGH) or Reply(undecided, settled=False)

    async def _prove(self, goal: Goal) -> str | None:
        seconds = self.shop.settings.agent_search_seconds
        library = await self.bench.worker.knows(goal, list(LIBRARY_CLOSERS))
        context = dataclasses.replace(self.shop.context(self.known, self.bench, seconds), library=library)
        step = await Search(context, goal).run(seconds)
        return script(goal, await polish(context, goal, step)) if step else None

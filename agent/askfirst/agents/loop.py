"""The one agent loop. The conversation lives in the trace, so a resumed run pays for nothing twice."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from askfirst.agents import tools
from askfirst.agents.briefing import brief_for
from askfirst.agents.client import FIRST_EFFORT, LATER_EFFORT, Call, Caller
from askfirst.agents.faults import Exhausted, Unusable
from askfirst.agents.prompt_samples import get_switches
from askfirst.agents.prompts import Prompts
from askfirst.agents.toolbox import Toolbox
from askfirst.protocol.purse import Purse
from askfirst.protocol.unknowns import FOR_LEAN
from askfirst.record import digest
from askfirst.trace import events
from askfirst.trace.conversation import Conversation
from askfirst.trace.events import Outcome, Role
from askfirst.trace.target import TargetState
from askfirst.work.shop import Shop
from askfirst.workspace.workspace import Workspace

_STOPS: dict[str, Outcome] = {"max_tokens": "cut-off", "refusal": "refusal", "model_context_window_exceeded": "context"}
_WITH_NOTES = ("ended", "turns", "dawdled", "cut-off", "context")


@dataclass(frozen=True)
class Rung:
    effort: str
    max_tokens: int
    turns: dict[Role, int]


CHEAP = Rung(FIRST_EFFORT, 16_000, {"researcher": 6, "writer": 10})
DEAR = Rung(LATER_EFFORT, 32_000, {"researcher": 12, "writer": 20})


@dataclass
class Agents:
    shop: Shop
    workspace: Workspace
    client: Caller
    purse: Purse
    prompts: Prompts

    def can_afford(self, at_once: int) -> bool:
        """A small budget does more for one target than a little for each of several."""
        return at_once == 1 or at_once * self.client.typical_call(CHEAP.max_tokens) <= self.purse.left

    async def converse(self, known: TargetState, role: Role) -> None:
        """Begin a conversation or go on with one, until it is finished or a ceiling is reached."""
        record = self.shop.record
        if not known.conversation:
            record(await self._beginning(known, role))
        talk = known.conversation
        assert talk
        cause = None
        async with self._toolbox(known, talk.began) as toolbox:
            definitions = self._define_tools(talk.began.role)
            try:
                while not (outcome := await self._respond(known, talk, toolbox)):
                    if (seconds := self.shop.settings.target_time - known.root.seconds) <= 0:
                        raise Exhausted("its time is used up")
                    history = talk.messages, talk.tokens
                    call = Call(known.id, known.root.id, talk.began, definitions, *history, seconds, talk.min_tokens)
                    await self.client.ask(call, self.purse, record)
            except Exhausted as ceiling:
                record(events.Halted(target=known.id, reason=str(ceiling)))
                return
            except Unusable as fault:
                outcome, cause = fault.outcome, str(fault)
        if outcome in (_WITH_NOTES if role == "writer" else ()) and talk.last_words and not talk.noted:
            record(events.Noted(target=known.id, notes=talk.last_words[:8_000]))
        record(events.Finished(target=known.id, outcome=outcome, cause=cause, checked=talk.has_checked))

    @property
    def _switches(self) -> dict[str, bool]:
        """What the system prompts may ask about."""
        return get_switches(self.shop.settings, self.shop.settings.agent_search_seconds > 0)

    def _select_tools(self, role: Role) -> Sequence[type[tools.Tool]]:
        """Return the tools that an agent in `role` is offered."""
        offered = tools.WRITER if role == "writer" else tools.RESEARCHER
        return [tool for tool in offered if self.shop.settings.protocol or tool is not tools.StateUnknowns]

    def _define_tools(self, role: Role) -> list[dict[str, Any]]:
        """Return the API's definitions of the tools for `role`."""
        return [tool.definition(self._switches["search"]) for tool in self._select_tools(role)]

    @contextlib.asynccontextmanager
    async def _toolbox(self, known: TargetState, began: events.Began) -> AsyncIterator[Toolbox]:
        with Toolbox.open(self.shop, self.workspace, known, began.agent, self._select_tools(began.role)) as toolbox:
            yield toolbox

    def _is_outdated(self, began: events.Began) -> bool:
        """Return whether the model, the limits or the tools have changed since `began`, as in a resumed run.

        The API binds thinking blocks to the tool definitions, so it rejects a conversation that goes on with others.
        """
        if began.tools_digest not in (None, digest(self._define_tools(began.role))):
            return True
        settings = self.shop.settings
        now = (self.client.models[began.role], settings.effort or began.effort, settings.max_tokens or began.max_tokens)
        return now != (began.model, began.effort, began.max_tokens)

    def _is_done(self, known: TargetState) -> bool:
        return known.is_complete

    async def _opening(self, known: TargetState, role: Role, turns: int) -> tuple[str, str, int]:
        """The system prompt, the first message, and the turns."""
        async with self.shop.bench(known) as bench:
            brief = await brief_for(self.shop, known, bench)
        return (
            self.prompts.render(role, **self._switches),
            self.prompts.render("brief", brief=brief, role=role, turns=turns),
            turns,
        )

    async def _beginning(self, known: TargetState, role: Role) -> events.Began:
        settings, rung = self.shop.settings, DEAR if known.attempts else CHEAP
        system, prompt, turns = await self._opening(known, role, rung.turns[role])
        return events.Began(
            target=known.id,
            agent=f"{role} {known.conversations + 1}",
            role=role,
            model=self.client.models[role],
            effort=settings.effort or rung.effort,
            max_tokens=settings.max_tokens or rung.max_tokens,
            turns=turns,
            ceiling=self.purse.left_for(known.root.id),
            tools_digest=digest(self._define_tools(role)),
            system=system,
            prompt=prompt,
        )

    async def _respond(self, known: TargetState, talk: Conversation, toolbox: Toolbox) -> Outcome | None:
        """Run the last reply's tool calls. Then say how the conversation ends, or give the model the floor."""
        while talk.unanswered and not (known.split or self._is_done(known)):
            call = talk.unanswered[0]
            if talk.last and talk.last.stop_reason == "schema_enforcement_failed":
                toolbox.answer(call["name"], call["input"], call["id"], "Not run: the input broke the schema.", True, 0)
            else:
                await toolbox.use(call["name"], call["input"], call["id"])
        stated = talk.began.agent in known.inquiry.stated_by or not self.shop.settings.protocol
        if known.split or self._is_done(known):
            return "split" if known.split else "proved"
        if outcome := _outcome(known, talk, stated):
            return outcome
        if self._is_outdated(talk.began):
            return "stopped"
        # A resumed run may have raised the budget since the conversation began.
        if talk.is_dawdling and self.shop.settings.remedies and talk.cost > self.purse.left_for(known.root.id):
            return "dawdled"
        facts = {"role": talk.began.role, "stated": stated}
        if not talk.has_floor:
            self.shop.record(events.Told(target=known.id, about="nudge", text=self.prompts.render("nudge", **facts)))
        if "wrap-up" not in talk.told and (talk.turns == talk.began.turns - 1 or talk.is_full):
            self.shop.record(
                events.Told(target=known.id, about="wrap-up", text=self.prompts.render("wrap-up", **facts))
            )
        if said := known.person_said[talk.heard :]:
            self.shop.record(
                events.Told(target=known.id, about="advice", text=self.prompts.render("advice", said=said))
            )
        return None


def _outcome(known: TargetState, talk: Conversation, stated: bool) -> Outcome | None:
    is_writer = talk.began.role == "writer"
    if not known.is_wanted or known.approved:
        return "stopped"
    if is_writer and any(unknown.kind not in FOR_LEAN for unknown in known.inquiry.blockers):
        return "asked"
    if talk.last and talk.last.stop_reason in _STOPS:
        return _STOPS[talk.last.stop_reason]
    if talk.wrapped_up and talk.is_full:
        return "context"
    if not talk.has_floor and ((stated and (talk.has_checked or not is_writer)) or talk.told & {"nudge", "wrap-up"}):
        return "ended"
    if talk.turns >= talk.began.turns or talk.wrapped_up:
        return "turns"
    return None

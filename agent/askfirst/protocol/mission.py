"""A mission: a goal theorem, the milestones on the way to it, and the person's prose about them."""

import re
from collections.abc import Collection, Iterable, Iterator

from askfirst.errors import AskfirstError
from askfirst.record import Record

MAX_BYTES = 200_000
_NAME = re.compile(r"[^\W\d][\w.'!?«»]*")


class Passage(Record):
    text: str
    names: tuple[str, ...]
    """What stands in backticks, in it and in the headings above it."""


class Mission(Record):
    goal: str
    milestones: tuple[str, ...]
    passages: tuple[Passage, ...]
    is_blueprint: bool = False
    """Then it may name what Lean does not have yet, and all its prose is about particular declarations."""

    @property
    def stages(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.milestones, self.goal]))

    @classmethod
    def parse(cls, markdown: str) -> Mission:
        goals, milestones, passages = [], [], []
        for headings, text, is_item in _blocks(markdown.replace("\xa0", " ")):
            titles = [re.sub(r"[\W_]+", " ", heading).strip().lower() for heading in headings]
            names = _names(text)
            if re.match(r"[^\w`~]*goal\W*:", text, re.IGNORECASE):
                goals += names[:1]
            elif any(re.match(r"(the |main )?goal\b", title) for title in titles[-1:]) and not goals:
                goals += (_names(headings[-1]) or names)[:1]
            for depth, title in enumerate(titles):
                if re.search(r"\bmilestones?\b", title):
                    headed = [name for heading in headings[depth:] for name in _names(heading)[:1]]
                    milestones += headed[:1] or (names[:1] if is_item else [])
            if text:
                above = [name for heading in headings for name in _names(heading)]
                passages.append(Passage(text=f"{headings[-1]}: {text}" if headings else text, names=(*above, *names)))
        if len(set(goals)) != 1:
            fault = f"names two goals, `{goals[0]}` and `{goals[-1]}`" if goals else "names no goal"
            raise AskfirstError(f"The mission {fault}; it needs one line such as: Goal: `Main.result`")
        return cls(goal=goals[0], milestones=tuple(dict.fromkeys(milestones)), passages=tuple(passages))

    def spoken_of(self, decls: Iterable[str]) -> tuple[str, ...]:
        names = {name for passage in self.passages for name in passage.names}
        return tuple(decl for decl in decls if not names.isdisjoint(_spellings([decl])))

    def prose_for(self, about: Collection[str], others: Collection[str]) -> list[str]:
        """The passages that name something in `about`, and those that name none of the `others` either."""
        wanted, elsewhere = _spellings(about), _spellings(others)
        return [
            passage.text
            for passage in self.passages
            if not wanted.isdisjoint(passage.names) or (elsewhere.isdisjoint(passage.names) and not self.is_blueprint)
        ]


def _spellings(decls: Collection[str]) -> set[str]:
    """Prose may leave a name's namespaces out."""
    return {".".join(parts[start:]) for decl in decls for parts in [decl.split(".")] for start in range(len(parts))}


def _names(text: str) -> list[str]:
    spans = (span.split() for span in re.findall(r"`([^`\n]+)`", text))
    return [words[0] for words in spans if words and _NAME.fullmatch(words[0])]


def _blocks(markdown: str) -> Iterator[tuple[list[str], str, bool]]:
    """Each paragraph, list item and code block with the headings above it. A heading itself has no text."""
    from markdown_it import MarkdownIt

    rows = markdown.split("\n")
    tokens = MarkdownIt().parse(markdown)
    headings: dict[str, str] = {}
    for index, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if token.type == "heading_open" and token.level == 0:
            headings = {tag: title for tag, title in headings.items() if tag < token.tag}
            headings[token.tag] = tokens[index + 1].content
            yield list(headings.values()), "", False
        elif token.map and (is_item or (token.level == 0 and not token.type.endswith("list_open"))):
            yield list(headings.values()), "\n".join(rows[slice(*token.map)]).strip(), is_item

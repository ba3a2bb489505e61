"""From a request to steps that validate: a ready spec, else an operator, else a new prompt, else new code."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dataprep import DataprepError, Fail, Operator, Role, Source, SpecError, to_json
from dataprep.shapes import one_of, record, several
from dataprep_agent.asking import Ask
from dataprep_agent.catalog import Catalog
from dataprep_agent.draft import PARSE, Draft, Step, Unmet, Written
from dataprep_agent.forms import Form
from dataprep_agent.material import Material
from dataprep_agent.reuse import adopt, nearest_ready, side_options
from dataprep_agent.writing import write_operator

MOST_NEEDS = 8
RETRIEVED = 6
BRIEF = {"type": "string", "maxLength": 240}
_MARKS = re.compile(r"(?i)\b(mark|flag|label|tag|annotat|whether|new column|without (dropp|remov))")
GENERAL = ["filter", "compute", "judge", "generate"]


@dataclass
class Designer:
    draft: Draft
    catalog: Catalog
    repairs: int

    @cached_property
    def side_tables(self) -> dict[str, Material]:
        tables = {}
        for name, path in self.draft.files.items():
            with contextlib.suppress(ValueError, DataprepError):
                if not (source := Source(path)).files[0].format.whole_files:
                    tables[name] = Material.read(source)
        return tables

    def situation(self, steps: list[Step]) -> dict[str, Any]:
        tables = {name: f"a table of {table.describe(table.columns)}" for name, table in self.side_tables.items()}
        return {
            "request": self.draft.request,
            "columns": self.draft.material.describe(self.draft.columns(steps)),
            "files": dict.fromkeys(self.draft.files, "a database or other resource") | tables,
            "done": [step.operator for step in steps],
        }

    async def design(self, ask: Ask, *, reuse: bool = True) -> None:
        draft = self.draft
        draft.clear()
        await draft.material.label(ask)
        if draft.material.is_documents and PARSE in self.catalog.operators:
            draft.steps = [Step("Read each document as Markdown.", PARSE, {}, "rule")]
        shape = record({"needs": several(BRIEF | {"minLength": 3}, 1, MOST_NEEDS)})
        try:
            needs = list(dict.fromkeys((await ask("needs", shape, **self.situation(draft.steps)))["needs"]))
        except Fail as fail:
            draft.notes.append(f"The model did not split the request ({fail.kind}), so it was taken as one need.")
            needs = [draft.request]
        with contextlib.suppress(Fail, SpecError):
            needs = await self.reuse(ask, needs) if reuse else needs
        for need in needs:
            try:
                await self.meet(ask, need)
            except Fail as fail:
                draft.unmet.append(Unmet(need, f"the model gave no usable reply ({fail.kind})"))
            except ValueError as error:
                draft.unmet.append(Unmet(need, str(error)))

    async def reuse(self, ask: Ask, needs: list[str]) -> list[str]:
        """Adopt a ready spec if the model finds one that fits. Returns the needs that are left."""
        draft, situation = self.draft, self.situation(self.draft.steps)
        query = " ".join([draft.request, *needs])
        offered = {ready.name: ready for ready in nearest_ready(self.catalog, query, draft.material, 3)}
        if not offered:
            return needs
        left = several({"type": "integer", "minimum": 1, "maximum": len(needs)}, 0, len(needs))
        shape = record({"why": BRIEF, "spec": one_of(["none", *offered]), "left": left})
        answer = await ask("reuse", shape, **situation, needs=needs, offered=list(offered.values()))
        if not (ready := offered.get(answer["spec"])):
            return needs
        have = draft.columns(draft.steps)
        # A copy is made by an expression, in which only such names can be written.
        copyable = [name for name in have if name.isidentifier()]
        columns = {
            name: one_of(copyable) for name in ready.inputs(draft.models["default"]) if name not in have and copyable
        }
        files = {name: one_of([*draft.files, "none"]) for name in side_options(ready, self.catalog) if draft.files}
        theirs = [column for table in self.side_tables.values() for column in table.columns]
        named = {f"{name}_column" for name in files} & {key for _, options in ready.steps for key in options}
        parts = {name: one_of(theirs) for name in sorted(named) if theirs}
        mapped = {}
        if columns or files:
            wanted = {"wanted": columns, "options": files, "parts": parts}
            mapped = await ask("fit", record(columns | files | parts), **situation, ready=ready, **wanted)
        chosen = {name: mapped[name] for name in files | parts if mapped[name] != "none"}
        if adopt(draft, ready, self.catalog, {name: mapped[name] for name in columns}, chosen):
            return [need for number, need in enumerate(needs, 1) if number in answer["left"]]
        return needs

    async def meet(self, ask: Ask, need: str) -> None:
        """Add a step for the need, or raise `ValueError` with the reason why not."""
        draft = self.draft
        nearest = [name for name in self.catalog.search(need, RETRIEVED) if name not in GENERAL]
        choice = await self.choose(ask, need, [*nearest, *GENERAL], ["show_more"])
        if choice["choice"] == "show_more":
            choice = await self.choose(ask, need, list(self.catalog.operators), ["write_code", "impossible"])
        if choice["choice"] == "impossible":
            raise ValueError(f"the model found no way: {choice['why']}")
        if choice["choice"] == "already_done":
            draft.covered.append(need)
        elif choice["choice"] == "write_code":
            columns, rows = draft.columns(draft.steps), draft.material.rows
            source = await write_operator(ask, need, columns, draft.material.describe(columns), rows, 1 + self.repairs)
            draft.written.append(Written(need, source, draft.steps[-1] if draft.steps else None))
        else:
            step = await self.fill(ask, Step(need, choice["choice"], {}), draft.steps)
            if any((other.operator, other.options) == (step.operator, step.options) for other in draft.steps):
                raise ValueError(f"the model only repeated the step `{step.operator}`")
            draft.steps.append(step)

    async def choose(self, ask: Ask, need: str, operators: list[str], others: list[str]) -> Any:
        others = [*others, "already_done"] if self.draft.steps else others
        # A search by words misses `text.language` for "only English", so every operator is there by name.
        every = list(self.catalog.operators)
        shape = record({"why": BRIEF, "choice": one_of([*operators, *every, *others])})
        offered = {"every": every, "tools": {name: self.catalog.summary(name) for name in operators}, "others": others}
        return await ask("choose", shape, **self.situation(self.draft.steps), need=need, **offered)

    async def fill(self, ask: Ask, step: Step, before: list[Step], error: str = "", tries: int = 0) -> Step:
        """The step with options that validate after `before`. Each error goes back to the model."""
        draft, columns = self.draft, self.draft.columns(before)
        chats = [name for name in columns if draft.material.kind(name) == "conversation" and name.isidentifier()]
        turns = [
            f"{name}[{at}].content"
            for name in chats
            if "content" in draft.material.values(name)[0][0]
            for at in (0, -1)
        ]
        # With `mark` a check drops nothing, so it is offered only for a need that speaks of marking.
        without = () if _MARKS.search(step.need) else ("mark",)
        form = Form(self.catalog.operators[step.operator], columns + turns, draft.files, without)
        if form.lacking:
            raise ValueError(f"`{step.operator}` needs `--with {form.lacking[0]}=PATH`")
        about = {"name": step.operator, "about": self.catalog.documentation(step.operator), "guide": form.guide()}
        answer = step.answer
        for _ in range(tries or 1 + self.repairs):
            last = to_json(answer) if error else ""
            asked = self.situation(before) | about | {"need": step.need, "last": last, "error": error}
            answer = await ask("fill", form.schema, **asked) if form.fields else {}
            if to_json(answer) == last:
                break
            try:
                filled = Step(step.need, step.operator, form.options(answer, draft.files), answer=answer)
                _check_reads(filled, draft.plan([*before, filled]).steps[-1].operator, columns)
                return filled
            except (SpecError, ValueError) as problem:
                error = draft.without_paths(" ".join(str(problem).split()))[:600]
        raise ValueError(f"`{step.operator}` could not be set up: {error}")

    async def repair(self, ask: Ask, step: Step, error: str) -> None:
        draft, at = self.draft, self.draft.position(step)
        try:
            mended = await self.fill(ask, step, draft.steps[:at], error, tries=1)
        except (Fail, ValueError):
            draft.remove(step, f"`{step.operator}` could not be repaired: {error}")
            return
        step.options, step.answer = mended.options, mended.answer
        later, draft.steps = draft.steps[at + 1 :], draft.steps[: at + 1]
        draft.extend(later)


def _check_reads(step: Step, operator: Operator, columns: list[str]) -> None:
    """A template that names no column validates, and treats every row alike."""
    needs_one = step.operator in ("filter", "judge", "generate") or "user" in step.options
    if columns and needs_one and not dict(operator.template_reads()) and not operator.named(Role.READS):
        example = columns[-1] if step.operator == "filter" else f"{{{{ {columns[-1]} }}}}"
        raise ValueError(f"it uses no column, so every row is treated alike. Name one, as in {example}")

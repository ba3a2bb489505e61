"""One operator at work on a list of rows. The driver and the workers run this same code."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

from dataprep.context import Context, Services
from dataprep.engine.executor import in_thread
from dataprep.engine.items import Item
from dataprep.engine.journal import Journal, Tally
from dataprep.errors import DataprepError, Drop, Fail
from dataprep.operators import Batch, Check, Dataset, Generator, Marks, Operator, Transform
from dataprep.options import Role, leaves
from dataprep.rows import PathRow, Row, hash64, json_type, lookup, path_parts
from dataprep.sources import Source
from dataprep.templates import Expression

T = TypeVar("T")
by_position = attrgetter("position")
_METHODS = {Check: "check", Generator: "rows", Transform: "apply", Batch: "batch", Dataset: "features"}


def is_async(method: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method)


def finish(work: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that never waits, as is so for steps with no `async` method."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("a step waited outside the driver")


@dataclass
class Step:
    id: str
    name: str
    operator: Operator
    when: Expression | None = None
    overwrite: bool = False
    chat_models: dict[str, str] = field(default_factory=dict)
    """From the names that the operator uses to those in the plan."""
    embedders: dict[str, str] = field(default_factory=dict)
    repeat: int = 0
    """How many earlier steps ask the same, so that their samples are independent."""
    started: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"started": False}

    @cached_property
    def method(self) -> Callable[..., Any]:
        name = next(name for shape, name in _METHODS.items() if isinstance(self.operator, shape))
        method: Callable[..., Any] = getattr(self.operator, name)
        return method

    @cached_property
    def in_driver(self) -> bool:
        return is_async(self.method) or is_async(self.operator.start)

    @property
    def models(self) -> set[str]:
        return {*self.chat_models.values(), *self.embedders.values()}

    @property
    def side_files(self) -> list[str]:
        """The files that the step reads besides its rows."""
        sources = [value for _, _, value in leaves(self.operator) if isinstance(value, Source)]
        named = self.operator.named(Role.SIDE_FILE).values()
        return [*(file.location for source in sources for file in source.files), *map(str, named)]

    @cached_property
    def seeded(self) -> bool:
        return self.operator.seeded or bool(self.chat_models)

    @cached_property
    def _contract(self) -> tuple[list[str], list[str], frozenset[str], bool]:
        texts = list(self.operator.named(Role.READS_TEXT).values())
        reads = list(self.operator.named(Role.READS).values())
        new = frozenset(() if self.overwrite else self.operator.named(Role.WRITES).values())
        return reads, texts, new, any(path_parts(path) != (path,) for path in reads + texts)

    @cached_property
    def _mark(self) -> str | None:
        return self.operator.mark if isinstance(self.operator, Marks) else None

    @cached_property
    def _sees_origin(self) -> bool:
        return any("origin" in getattr(value, "names", ()) for _, _, value in leaves([self.operator, self.when]))

    async def start(self, services: Services) -> None:
        """Start the operator, once. In the driver, a plain `start` gets a thread, so that replies keep flowing."""
        if self.started:
            return
        start, ctx = self.operator.start, Context(self, Tally(), services, [])
        try:
            pending = await in_thread(start, ctx) if services.executor and not is_async(start) else start(ctx)
            if pending is not None:
                await pending
        except Exception as error:
            raise DataprepError(f"step `{self.id}` could not start: {Fail.of(error)}") from error
        self.started = True

    def view(self, item: Item) -> Row:
        """The row as the operator gets it: it answers to paths, and to `origin` in templates."""
        if self._sees_origin:
            return _WithOrigin(item)
        return PathRow(item.row) if self._contract[3] else item.row

    def admit(self, items: list[Item], journal: Journal) -> tuple[list[Item], list[Item]]:
        """The rows that this step works on, and those that pass by. A row that it cannot take fails."""
        tally = journal.tallies[self.id]
        tally.rows_in += len(items)
        reads, texts, new, _ = self._contract
        if not (self.when or reads or texts or new):
            return items, []
        taken, passing = [], []
        for item in items:
            row = item.row
            try:
                if self.when and not self.when(self.view(item)):
                    passing.append(item)
                    continue
                for path in reads:
                    lookup(row, path)
                for path in texts:
                    if not isinstance(value := lookup(row, path), str):
                        raise Fail("not_text", f"`{path}` is {json_type(type(value))}, not text")
                if not new.isdisjoint(row):
                    raise Fail("column_exists", f"the row has `{min(new & set(row))}`; set `overwrite: true`")
                taken.append(item)
            except Exception as error:
                journal.reject(self.id, item, Fail.of(error))
        return taken, passing

    async def run(self, items: list[Item], journal: Journal, services: Services) -> list[Item]:
        taken, passing = self.admit(items, journal)
        if taken:
            await self.start(services)
        if isinstance(self.operator, Batch):
            size, outcomes = self.operator.batch_rows or len(taken) or 1, []
            for start in range(0, len(taken), size):
                outcomes += await self._batches(taken[start : start + size], journal, services)
        else:
            outcomes = await self.each(self.method, taken, journal, services)
        return self.settle(taken, outcomes, passing, journal)

    async def each(self, method: Callable[..., Any], items: list[Item], journal: Journal, services: Services) -> Any:
        """Call a per-row method on every row. An exception is that row's outcome."""
        ctx, view = Context(self, journal.tallies[self.id], services, []), self.view
        many, waits = isinstance(self.operator, Generator), is_async(method)
        outcomes = []
        for item in items:
            ctx.items = [item]
            try:
                outcome = method(view(item), ctx)
                if waits:
                    outcome = [child async for child in outcome] if many else await outcome
                elif many:
                    outcome = list(outcome)
            except Exception as error:
                outcome = Fail.of(error)
            outcomes.append(outcome)
        return outcomes

    async def attempt(self, items: list[Item], journal: Journal, services: Services) -> Any:
        """Call a per-batch method. Its metrics count only if it returns."""
        tally = Tally(usage=journal.tallies[self.id].usage)
        result = self.method([self.view(item) for item in items], Context(self, tally, services, items))
        if is_async(self.method):
            result = await result
        journal.tallies[self.id].metrics.merge(tally.metrics)
        return result

    async def _batches(self, items: list[Item], journal: Journal, services: Services) -> list[Any]:
        try:
            outcomes = list(await self.attempt(items, journal, services))
        except Exception as error:
            fail = Fail.of(error)
            if len(items) == 1:
                return [fail]
            return [(await self._batches([item], journal, services))[0] for item in items]
        if len(outcomes) != len(items):
            raise DataprepError(f"step `{self.id}` gave {len(outcomes)} outcomes for {len(items)} rows.")
        return outcomes

    def settle(self, items: list[Item], outcomes: Sequence[Any], passing: list[Item], journal: Journal) -> list[Item]:
        """Pass, drop or fail each row, exactly once."""
        out: list[Item] = []
        mark, keeps = self._mark, not isinstance(self.operator, Transform)
        for item, outcome in zip(items, outcomes, strict=True):
            if outcome is None and keeps:
                row = item.row
            elif isinstance(outcome, dict):
                row = outcome if type(outcome) is dict else dict(outcome)
            elif isinstance(outcome, Drop) and mark:
                journal.tallies[self.id].metrics.count("marked_false", key=outcome.reason)
                item.row = (outcome.row or item.row) | {mark: False}
                out.append(item)
                continue
            elif isinstance(outcome, list) and isinstance(self.operator, Generator):
                out += self._children(self.operator, item, outcome, journal)
                continue
            else:
                journal.reject(self.id, item, _rejection(outcome))
                continue
            item.row = row | {mark: True} if mark else row
            out.append(item)
        if passing:
            out = sorted(out + passing, key=by_position)
        journal.tallies[self.id].rows_out += len(out)
        return out

    def _children(self, operator: Generator, parent: Item, yielded: list[Any], journal: Journal) -> list[Item]:
        rows = [dict(row) for row in yielded if isinstance(row, dict)]
        rejected = [_rejection(outcome) for outcome in yielded if not isinstance(outcome, dict)]
        if not rows:
            rejected.sort(key=lambda outcome: isinstance(outcome, Drop))
            journal.reject(self.id, parent, rejected.pop(0) if rejected else Drop("no_rows"))
        for outcome in rejected:
            journal.reject(self.id, parent, outcome, part=True)
        seen: dict[int, int] = {}
        children = []
        for number, row in enumerate(rows):
            content = hash64(operator.identity(parent.row, row), parent.seed) if parent.seed else 0
            seen[content] = seen.get(content, -1) + 1
            children.append(parent.child(row, number, content and hash64(seen[content], content)))
        return children


class _WithOrigin(PathRow):
    """Lets templates read `origin` without its being a column. A real column of that name comes first."""

    def __init__(self, item: Item) -> None:
        super().__init__(item.row)
        self.origin = item.origin


def _rejection(outcome: Any) -> Drop | Fail:
    if isinstance(outcome, Drop | Fail):
        return outcome
    return Fail("bad_result", f"the operator gave {outcome!r:.80}, which is not a row, a Drop or a Fail")

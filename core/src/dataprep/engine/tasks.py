"""What an executor runs: load a partition, advance its rows through steps, and seal it into bytes."""

from __future__ import annotations

import pickle
import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from dataprep.context import Context, Services
from dataprep.engine.items import Item, decode_items, encode_lines
from dataprep.engine.job import Job
from dataprep.engine.journal import Journal, Tally
from dataprep.engine.step import Step, by_position, finish
from dataprep.engine.store import Sealed, Store, Stored
from dataprep.errors import Drop, Fail
from dataprep.formats import Block, InputFile
from dataprep.operators import Dataset, Regroup
from dataprep.rows import hash64, lookup


@dataclass
class Partition:
    """The rows that enter a stage together: blocks of the input, or rows sealed by the stage before."""

    key: str
    blocks: list[tuple[InputFile, Block]] = field(default_factory=list)
    seeds: Sequence[int] | None = None
    picked: Sequence[int] | None = None
    """Which of the blocks' rows to read, when not all are wanted."""
    sealed: bytes | Stored = b""
    members: Sequence[int] | None = None
    """Which of the sealed rows the verdicts are for, when not all."""
    verdicts: Sequence[Any] | None = None

    @property
    def size(self) -> int:
        sealed = self.sealed.spans["items"][1] if isinstance(self.sealed, Stored) else len(self.sealed)
        return sealed + sum(len(block.data) for _, block in self.blocks)


def content_hashes(job: Job, blocks: list[tuple[InputFile, Block]]) -> Sequence[int]:
    """What each input row's seed starts from: its id, its document's path, or else its content."""
    hashes = array("Q")
    for file, block in blocks:
        column = job.id_columns.get(file.input)
        for _, row in file.format.parse(block, file.name):
            if isinstance(row, Fail):
                hashes.append(0)
            else:
                hashes.append(hash64(file.name if file.format.whole_files else _id(row, column) if column else row))
    return hashes


def _id(row: dict[str, Any], column: str) -> Any:
    try:
        return lookup(row, column)
    except Fail:
        return row


def load(job: Job, number: int, partition: Partition) -> tuple[list[Item], Journal]:
    journal = Journal()
    opener = job.stages[number].opener
    items = _reopen(opener, partition, journal, job.services) if opener else _read(partition, journal)
    if job.preview:
        _show(opener.id if opener else "input", items, journal)
    return items, journal


def _read(partition: Partition, journal: Journal) -> list[Item]:
    rows = [(file, *numbered) for file, block in partition.blocks for numbered in file.format.parse(block, file.name)]
    picked = range(len(rows)) if partition.picked is None else partition.picked
    items, seeds = [], partition.seeds
    for index in picked:
        file, line, row = rows[index]
        if isinstance(row, Fail):
            journal.reject("input", Item({}, file.input, file.name, line, (index,)), row)
        else:
            items.append(Item(row, file.input, file.name, line, (index,), seeds[index] if seeds else 0))
    journal.tallies["input"].merge(Tally(len(picked), len(items)))
    return items


def _reopen(step: Step, partition: Partition, journal: Journal, services: Services) -> list[Item]:
    sealed = partition.sealed.read("items") if isinstance(partition.sealed, Stored) else partition.sealed
    items, operator = decode_items(sealed), step.operator
    assert isinstance(operator, Dataset)
    for index, item in enumerate(items):
        item.position = (index,)
    if isinstance(operator, Regroup):
        return _merge(step, operator, items, partition.verdicts or (), journal, services)
    taken, passing = items, []
    if partition.members is not None:
        members = set(partition.members)
        taken, passing = [items[i] for i in partition.members], [x for i, x in enumerate(items) if i not in members]
    if partition.verdicts is None:
        return step.settle(taken, [None] * len(taken), passing, journal)
    verdicts = iter(partition.verdicts)
    outcomes = finish(step.each(lambda row, ctx: operator.apply(row, next(verdicts), ctx), taken, journal, services))
    return step.settle(taken, outcomes, passing, journal)


def _merge(
    step: Step, operator: Regroup, items: list[Item], slots: Sequence[int], journal: Journal, services: Services
) -> list[Item]:
    tally, out = journal.tallies[step.id], []
    for _, pairs in groupby(zip(slots, items, strict=True), key=itemgetter(0)):
        group = [item for _, item in pairs]
        try:
            rows: Any = operator.merge([step.view(item) for item in group], Context(step, tally, services, group))
        except Exception as error:
            rows = Fail.of(error)
        if not rows or isinstance(rows, Drop | Fail):
            for item in group:
                journal.reject(step.id, item, rows or Drop("no_rows"))
            continue
        first = group[0]
        if len(group) > 1:
            first.seed = first.seed and hash64([item.seed for item in group])
            first.calls = tuple(dict.fromkeys(call for item in group for call in item.calls))
            sources = dict.fromkeys(source for item in group for source in (item.source, *item.merged))
            first.merged = tuple(sources)[1:]
        for index, row in enumerate(rows):
            out.append(first.child(dict(row), index, first.seed and hash64(row, first.seed) if index else first.seed))
    tally.rows_out += len(out)
    return out


async def run_steps(job: Job, steps: list[Step], items: list[Item], journal: Journal, services: Services) -> list[Item]:
    for step in steps:
        items = await step.run(items, journal, services)
        if job.preview:
            _show(step.id, items, journal)
    return items


def _show(step: str, items: list[Item], journal: Journal) -> None:
    journal.shown += [(step, msgspec.structs.replace(item)) for item in items]


def advance(job: Job, number: int, span: slice, items: list[Item]) -> tuple[list[Item], Journal, float]:
    """The rows that go on, what became of the others, and the seconds that it took."""
    journal, began = Journal(), time.monotonic()
    items = finish(run_steps(job, job.stages[number].steps[span], items, journal, job.services))
    return items, journal, time.monotonic() - began


async def seal(job: Job, number: int, items: list[Item], journal: Journal, services: Services) -> Sealed:
    """End a partition's stage: with its rows and features for the next, or with its share of each output."""
    items.sort(key=by_position)
    closer = job.stages[number].closer
    sections = await _collect(closer, items, journal, services) if closer else _outputs(job, items, journal)
    sections["rejects"] = encode_lines([record for _, record in sorted(journal.rejects, key=itemgetter(0))])
    sections["shown"] = encode_lines(sorted(journal.shown, key=lambda shown: shown[1].position))
    return Sealed(dict(journal.tallies), sections)


def seal_apart(job: Job, number: int, items: list[Item], journal: Journal) -> Sealed:
    return finish(seal(job, number, items, journal, job.services))


def whole(job: Job, number: int, partition: Partition) -> Sealed:
    """A whole stage over a whole partition, so that its rows never cross to the driver."""
    items, journal = load(job, number, partition)
    items = finish(run_steps(job, job.stages[number].steps, items, journal, job.services))
    return seal_apart(job, number, items, journal)


def whole_to_store(job: Job, number: int, partition: Partition, store: Store) -> tuple[Stored, dict[str, Tally]]:
    return store.write(whole(job, number, partition))


async def _collect(step: Step, items: list[Item], journal: Journal, services: Services) -> dict[str, bytes]:
    taken, passing = step.admit(items, journal)
    features = None
    if taken:
        await step.start(services)
        try:
            features = await step.attempt(taken, journal, services)
        except Exception as error:
            Fail.of(error)
            taken = [item for item in taken if await _has_features(step, item, journal, services)]
            features = await step.attempt(taken, journal, services) if taken else None
    items, members = taken, None
    if passing:
        items, chosen = sorted(taken + passing, key=by_position), set(map(id, taken))
        members = [index for index, item in enumerate(items) if id(item) in chosen]
    files = [(name, len(list(run))) for name, run in groupby(item.file for item in taken)]
    index = (members, files, array("q", [item.line for item in taken]))
    return {"items": encode_lines(items), "features": pickle.dumps(features, 5), "index": pickle.dumps(index, 5)}


async def _has_features(step: Step, item: Item, journal: Journal, services: Services) -> bool:
    try:
        await step.attempt([item], Journal(), services)
    except Exception as error:
        journal.reject(step.id, item, Fail.of(error))
        return False
    return True


def _outputs(job: Job, items: list[Item], journal: Journal) -> dict[str, bytes]:
    """A row is written if any output takes it. If none does, it is rejected for the last reason met."""
    sections, tally = {}, journal.tallies["output"]
    written: set[tuple[int, ...]] = set()
    refusals: dict[tuple[int, ...], dict[str, Any]] = {}
    for number, (condition, shaping) in enumerate(job.outputs):
        rows, turned_away, unshaped = items, Journal(), Journal()
        if condition:
            rows = finish(condition.run(rows, turned_away, job.services))
        if shaping:
            rows = [msgspec.structs.replace(item) for item in rows]
            for step in shaping:
                rows = finish(step.run(rows, unshaped, job.services))
        for position, record in turned_away.rejects:
            if record["status"] == "failed" or position not in refusals:
                refusals[position] = record
        refusals.update(unshaped.rejects)
        written.update(map(by_position, rows))
        tally.metrics.count("rows", len(rows), key=str(number))
        sections[f"output{number}"] = encode_lines([item.row for item in rows])
        sections[f"seeds{number}"] = array("Q", [item.seed for item in rows if item.seed]).tobytes()
        sections[f"origins{number}"] = encode_lines(
            [_Origin(number, i.input, i.source, i.calls, i.merged) for i in rows]
        )
    tally.rows_in, tally.rows_out = len(items), len(written)
    for position, record in refusals.items():
        part, code = position in written, record["reason"].partition(":")[0]
        if not (part and code == "where_false"):
            journal.record(position, record | {"part": True} if part else record, code)
    return sections


class _Origin(msgspec.Struct, omit_defaults=True, gc=False):
    output: int
    input: str
    source: str
    calls: tuple[Any, ...] = ()
    merged: tuple[str, ...] = ()

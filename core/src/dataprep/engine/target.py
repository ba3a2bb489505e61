"""A target of written rows: ever larger draws go through every step, until enough rows come out.

Each wave holds the one before, whose replies are cached. So a step such as dedup sees all the rows drawn so far.
"""

from __future__ import annotations

import math
from array import array
from typing import TYPE_CHECKING, Any

import msgspec

from dataprep.engine.draws import TARGET
from dataprep.engine.items import encode_lines
from dataprep.engine.journal import Tally
from dataprep.engine.store import Sealed, Stored
from dataprep.errors import Stopped

if TYPE_CHECKING:
    from dataprep.engine.gathered import Gathered
    from dataprep.engine.run import Run

FIRST_WAVE, GROWTH = 8, 4


def _written(run: Run) -> int:
    return run.tallies().get("output", Tally()).rows_out


async def reach(run: Run, target: int, first: int, data: Gathered, ranks: Any) -> None:
    """Run the stages from `first` on, wave after wave."""
    run.wave, written = min(FIRST_WAVE, target), 0
    finished = None
    for _ in run.models.rounds():
        try:
            await run.through(range(first, len(run.job.stages)), data, ranks)
        except Stopped:
            if finished and _written(run) < written:
                run.wave, run.streams, run.decided = finished
            raise
        written, finished = _written(run), (run.wave, list(run.streams), dict(run.decided))
        if written >= target or run.wave >= len(data):
            return
        run.wave = min(next_wave(run.wave, written, target), len(data))


def next_wave(drawn: int, written: int, target: int) -> int:
    """Aim a little short while the yield is uncertain, since a row too many is paid for.

    >>> next_wave(8, 0, 1000), next_wave(8, 8, 1000), next_wave(512, 512, 1000), next_wave(800, 400, 1000)
    (32, 32, 1000, 1960)
    """
    if not written:
        return drawn * GROWTH
    share = written / drawn
    hopeful = share + math.sqrt(share * max(1 - share, 0) / drawn)
    # Once the yield has dried up, as when dedup drops all that is new, small steps would take for ever.
    least = drawn + max(1, drawn // 200)
    return min(max(drawn + math.ceil((target - written) / hopeful), least), drawn * GROWTH)


def trim(run: Run, target: int) -> None:
    """Drop what the last wave wrote beyond the target: the rows with the highest seeds."""
    stream, store, outputs = run.streams[-1], run.store, range(len(run.plan.outputs))
    seeds = sorted({seed for part in stream.stored for n in outputs for seed in array("Q", part.read(f"seeds{n}"))})
    if surplus := set(seeds[target:]):
        change = run.decided["output"] = Tally(rows_out=-len(surplus), dropped={"over_target": len(surplus)})

        def cut(part: Stored) -> Stored:
            written, _ = store.write(_without(part, surplus, outputs, change))
            return store.keep(f"{part.path.stem}-cut", written, reusable=False)

        stream.rewrite(cut)


def _without(part: Stored, surplus: set[int], outputs: range, change: Tally) -> Sealed:
    sections, rejects = {name: part.read(name) for name in part.spans}, {}
    for number in outputs:
        seeds, names = array("Q", sections[f"seeds{number}"]), (f"output{number}", f"origins{number}")
        rows, origins = map(part.lines, names)
        for seed, row, origin in zip(seeds, rows, origins, strict=True):
            if seed in surplus:
                found = msgspec.json.decode(origin)
                record = {"step": "output", "status": "dropped", "reason": "over_target", "source": found["source"]}
                rejects[seed] = record | {"calls": found.get("calls", []), "row": msgspec.json.decode(row)}
                change.metrics.count("rows", -1, key=str(number))
        for name, lines in zip(names, (rows, origins), strict=True):
            sections[name] = b"".join(line for seed, line in zip(seeds, lines, strict=True) if seed not in surplus)
    sections["rejects"] += encode_lines(list(rejects.values()))
    return Sealed({}, sections)


def note(run: Run, target: int) -> str:
    draw, written = run.tallies().get(TARGET, Tally()), _written(run)
    if written < target:
        return f"The input ran out before the target: {written:,} of {target:,} rows were written."
    return f"The target of {target:,} rows took {draw.rows_out:,} of the {draw.rows_in:,} rows there were to draw from."

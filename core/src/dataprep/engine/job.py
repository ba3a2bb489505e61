"""The plan as the engine runs it: stages, cut at whole-dataset steps."""

from __future__ import annotations

import atexit
import copyreg
import pickle
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from dataprep.context import Services
from dataprep.engine.step import Step
from dataprep.errors import DataprepError
from dataprep.operators import Dataset


@dataclass
class Stage:
    opener: Step | None = None
    """The whole-dataset step whose verdicts this stage applies first."""
    steps: list[Step] = field(default_factory=list)
    closer: Step | None = None
    """The whole-dataset step whose features this stage ends with. The last stage ends with the outputs."""

    @property
    def all_steps(self) -> list[Step]:
        return [step for step in (self.opener, *self.steps, self.closer) if step]

    @property
    def models(self) -> set[str]:
        return {name for step in (*self.steps, self.closer) if step for name in step.models}


def stages_of(steps: list[Step]) -> list[Stage]:
    stages = [Stage()]
    for step in steps:
        if isinstance(step.operator, Dataset):
            stages[-1].closer = step
            stages.append(Stage(opener=step))
        else:
            stages[-1].steps.append(step)
    return stages


@dataclass
class Job:
    """All that a worker needs. It is pickled once, and each worker rebuilds it once."""

    stages: list[Stage]
    outputs: list[tuple[Step | None, list[Step]]]
    """For each output, its condition and the steps that shape its rows."""
    id_columns: dict[str, str]
    run_dir: Path
    roots: dict[str, str]
    preview: bool = False

    @cached_property
    def services(self) -> Services:
        return Services(self.run_dir, self.roots)

    @cached_property
    def _pickled(self) -> bytes:
        import cloudpickle

        # A class from a script or notebook is sent whole, and Python 3.11's `cached_property` holds a lock.
        copyreg.pickle(cached_property, lambda made: (cached_property, (made.func,), {"attrname": made.attrname}))
        try:
            return bytes(cloudpickle.dumps([getattr(self, name) for name in self.__dataclass_fields__]))
        except (TypeError, pickle.PicklingError) as error:
            raise DataprepError(
                f"an operator cannot be sent to the workers: {error}. Make that in `start`, or use one worker."
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._pickled,)

    def stop(self) -> None:
        for stage in self.stages:
            stop_steps(stage.all_steps)


def stop_steps(steps: list[Step]) -> None:
    for step in (step for step in steps if step.started):
        step.started = False
        step.operator.stop()


@lru_cache(maxsize=4)
def _rebuilt(pickled: bytes) -> Job:
    job = Job(*pickle.loads(pickled))
    atexit.register(job.stop)
    return job

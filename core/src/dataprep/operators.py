"""The shapes an operator can take. The engine owns the loop, the counts, the retries and the rejects.

Any working method may be `async`. It then runs in the driver, where it can call models; plain methods run
in worker processes.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

from pydantic import Field, model_validator

from dataprep.errors import Drop, Fail
from dataprep.options import Location, Options, Role, Writes, leaves
from dataprep.rows import Row
from dataprep.templates import Template

if TYPE_CHECKING:
    from dataprep.context import Context
    from dataprep.engine.gathered import Gathered
    from dataprep.panels import Panel
    from dataprep.runfolder import RunFolder

T = TypeVar("T")
MaybeAsync: TypeAlias = T | Awaitable[T]
Outcome = Row | Drop | Fail | None
"""What becomes of one row: a new row, a drop, a failure, or None to pass it on unchanged."""


class Operator(Options):
    """One step of a spec. Its fields are its options, and its docstring is its documentation."""

    operator_name: ClassVar[str] = ""
    """The name after the plugin's prefix. By default the class's name in snake case."""
    batch_rows: ClassVar[int | None] = None
    """Set it when a row may take a millisecond or more: batches this small are spread over the workers.

    Workers get more rows at once if they prove quick, but one call of `Batch.batch` never gets more than this.
    """
    solo: ClassVar[bool] = False
    """Run in one place only, because `start` loads a large model or takes a GPU."""
    seeded: ClassVar[bool] = False
    """Uses `ctx.seed`, `ctx.seeds` or `ctx.random`. Operators that call a chat model are seeded already."""
    default_models: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Entries for `models`, used where the spec has none of that name."""
    may_skip_embedder: ClassVar[bool] = False
    """Some data needs no embedder, so the default one's plugin may be missing until `ctx.embedder` is used."""

    @model_validator(mode="before")
    @classmethod
    def _model_means_embedder(cls, options: Any) -> Any:
        """`model: NAME` chooses a step's model, also where its only one is an embedder."""
        if "embedder" in cls.model_fields and "model" not in cls.model_fields and "embedder" not in options:
            return {"embedder" if key == "model" else key: value for key, value in options.items()}
        return options

    def specialised(self) -> Operator:
        """The operator to run. Override it when an option chooses between shapes, or plain and `async`."""
        return self

    def preflight(self) -> None:
        """Check cheaply, during validation, what the options name. Raise `DataprepError` to refuse."""

    def start(self, ctx: Context) -> MaybeAsync[None]:
        """Load what the work needs: once per process, when the first row arrives."""
        return None

    def stop(self) -> None:
        """Release what `start` took."""

    def fingerprint(self) -> Any:
        """A JSON value for whatever changes the result beyond options, prompts, side files and code."""
        return None

    def is_live(self) -> bool:
        """True if the result depends on something that cannot be fingerprinted, so is never reused."""
        return False

    def panels(self, metrics: dict[str, Any], run: RunFolder) -> Iterable[Panel]:
        """Panels for the report, made once the run's rows and rejects are written."""
        return ()

    def summarise(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """The step's metrics for summary.json, from those merged over all workers: the place for ratios."""
        return metrics

    def named(self, *roles: Role) -> dict[Location, Any]:
        """The values of the options that have one of these roles. Override it to leave out unused ones."""
        return {at: value for at, role, value in leaves(self) if role in roles}

    def template_reads(self) -> Iterator[tuple[Location, str]]:
        """The columns that this operator's prompts and expressions need."""
        extras = {field.alias or name: field.json_schema_extra for name, field in type(self).model_fields.items()}
        for at, _, value in leaves(self):
            if isinstance(value, Template):
                extra: Any = extras[str(at[0])] or {}
                yield from ((at, name) for name in sorted(value.required - {"origin", *extra.get("x-gives", ())}))

    def columns_kept(self, columns: list[str]) -> list[str] | None:
        """Which of the incoming columns go on. None if that cannot be known; `ValueError` if they will not do."""
        return columns

    def columns_changed(self, columns: list[str]) -> list[str]:
        """Which of them get another kind of value, besides those that options name as written."""
        return []


class Marks(Operator):
    """Mix in to make any shape a check: with `mark`, a drop becomes `false` in a column."""

    mark: Writes | None = Field(None, description="Keep every row, and write the verdict to this column.")


class Check(Marks):
    """Keeps or drops each row."""

    @abstractmethod
    def check(self, row: Row, ctx: Context) -> MaybeAsync[Drop | None]: ...


class Transform(Operator):
    """Makes one row from each row."""

    @abstractmethod
    def apply(self, row: Row, ctx: Context) -> MaybeAsync[Row | Drop]: ...


class Exporter(Transform):
    """Shapes the rows of one output."""

    def companions(self, paths: list[str]) -> dict[str, dict[str, Any]]:
        """Entries that the output's reader needs in JSON files beside these, by file. Other entries there stay."""
        return {}


class Generator(Operator):
    """Makes any number of rows from each row.

    Yielding no row drops the parent, for the reason yielded if there is one. A `Drop` or `Fail` yielded
    beside rows is recorded as a rejected part, and the parent passes.
    """

    @abstractmethod
    def rows(self, row: Row, ctx: Context) -> Iterator[Row | Drop | Fail] | AsyncIterator[Row | Drop | Fail]: ...

    def identity(self, parent: Row, child: Row) -> Any:
        """What a child's seed is made from. Leave out what may shift without mattering, like line numbers."""
        return {key: value for key, value in child.items() if key not in parent or parent[key] != value}


class Batch(Operator):
    """Gives one outcome per row, for many rows at once. A batch that raises is retried row by row."""

    @abstractmethod
    def batch(self, rows: list[Row], ctx: Context) -> MaybeAsync[Sequence[Outcome]]: ...


class Dataset(Operator):
    """Sees every row before it decides on any: `features` per partition, `decide` once, `apply` per row."""

    def features(self, rows: list[Row], ctx: Context) -> Any:
        """Something compact and picklable about these rows. It waits on disk, as the rows do."""
        return None

    @abstractmethod
    def decide(self, data: Gathered, ctx: Context) -> Any:
        """One verdict per row, in anything that can be sliced (a list, an array), or None to pass them all."""

    def apply(self, row: Row, verdict: Any, ctx: Context) -> Outcome:
        """By default a verdict is a `Drop`, a `Fail`, a mapping of columns to add, None, or a bool."""
        if isinstance(verdict, dict):
            return row | verdict
        if isinstance(verdict, Drop | Fail):
            return verdict
        return None if verdict is None or verdict else Drop("not_selected")


class Regroup(Dataset):
    """Reorders or merges rows: `decide` gives each an integer, and `merge` gets those that share one, in order."""

    def merge(self, rows: list[Row], ctx: Context) -> list[Row] | Drop:
        return rows

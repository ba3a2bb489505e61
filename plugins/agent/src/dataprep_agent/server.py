"""The MCP server. Its tools read and try; running a spec in full is left to the user."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

import dataprep
from dataprep import DataprepError, RunFolder, SpecError, suggest, to_json
from dataprep_agent.catalog import Catalog

MOST_ITEMS = 50
MOST_CHARS = 40_000
"""For one result, which is about 10,000 tokens."""
_CUTS = ((2000, MOST_ITEMS), (500, 20), (120, 8))
"""The characters of a text and the items of a list, from the most generous."""
Spec = Annotated[str, Field(description="The path of a YAML spec.")]
RunDir = Annotated[str, Field(description="The run folder, such as runs/NAME.")]
Rows = Annotated[int, Field(ge=1, le=MOST_ITEMS, description="How many rows.")]
Result = dict[str, Any]


def _cut(value: Any, chars: int, items: int) -> Any:
    if isinstance(value, dict):
        rest = {"…": f"{len(value) - MOST_ITEMS:,} more keys"} if len(value) > MOST_ITEMS else {}
        return {key: _cut(element, chars, items) for key, element in islice(value.items(), MOST_ITEMS)} | rest
    if isinstance(value, list):
        more = [f"… {len(value) - items:,} more"] if len(value) > items else []
        return [*(_cut(element, chars, items) for element in value[:items]), *more]
    if isinstance(value, str) and len(value) > chars:
        return f"{value[:chars]}… {len(value) - chars:,} more characters"
    return value


def _clipped(entries: list[Any]) -> list[Any]:
    """Every entry, with its texts and lists cut as far as it takes not to fill the caller's context."""
    for chars, items in _CUTS:
        if len(to_json(cut := [_cut(entry, chars, items) for entry in entries])) <= MOST_CHARS:
            break
    return cut


def list_operators(query: str = "") -> Result:
    """The installed operators, each with a summary. With `query`, up to ten that are nearest to it."""
    catalog = Catalog()
    names = catalog.search(query, 10) if query else catalog.operators
    return {"operators": {name: catalog.summary(name) for name in names}}


def describe_operator(name: str) -> Result:
    """One operator's documentation, and its options with their types and defaults."""
    operators = Catalog().operators
    if name not in operators:
        raise SpecError(f"There is no operator `{name}`. {suggest(name, operators)}")
    return dataprep.describe_operator(name, operators[name])


def ready_specs(name: str = "") -> Result:
    """The ready specs, each with a description. With `name`, that spec's YAML."""
    found = {spec.name: spec for spec in dataprep.ready_specs()}
    if not name:
        return {"specs": {spec.name: spec.description for spec in found.values()}}
    if name not in found:
        raise SpecError(f"There is no ready spec `{name}`. {suggest(name, found)}")
    return {"yaml": found[name].path.read_text("utf-8")}


def validate(spec: Spec) -> Result:
    """Check a spec's options, files, columns and keys. It calls no model. Each error has its line and a hint."""
    try:
        plan = dataprep.validate(spec)
    except SpecError as error:
        return {"valid": False, "errors": [asdict(problem) for problem in error.problems]}
    return {"valid": True, "errors": [], "steps": [step.id for step in plan.steps], "columns": plan.columns}


def preview(spec: Spec, rows: Rows = 3) -> Result:
    """Run a few rows, and show each step's rows, rejects, prompts and replies. It calls the spec's models."""
    return {"steps": _clipped(dataprep.preview(spec, rows=rows, load_plugins=False))}


def estimate(spec: Spec, rows: Rows = 30) -> Result:
    """Project a whole run's rows, tokens, cost and time. It calls the spec's models on `rows` rows for each step."""
    return dataprep.estimate(dataprep.validate(spec), rows=rows)


def run_summary(run_dir: RunDir) -> Result:
    """A run's status, each step's counts and metrics, and what its models cost."""
    summary = RunFolder(run_dir).summary
    return {key: _clipped(value) if isinstance(value, list) else value for key, value in summary.items()}


def run_rejects(
    run_dir: RunDir,
    step: Annotated[str, Field(description="Only this step's.")] = "",
    status: Literal["dropped", "failed", "any"] = "any",
    offset: Annotated[int, Field(ge=0, description="How many to skip.")] = 0,
    limit: Rows = 10,
) -> Result:
    """Rows that a run dropped or failed, each with its step, reason and origin."""
    run = RunFolder(run_dir)
    steps = ["input", "output", *(s["id"] for key, part in run.summary.items() if key.endswith("steps") for s in part)]
    if step and step not in steps:
        raise SpecError(f"The run has no step `{step}`. {suggest(step, dict.fromkeys(steps))}")
    wanted = (r for r in run.rejects() if step in ("", r["step"]) and status in ("any", r["status"]))
    page = list(islice(wanted, offset, offset + limit + 1))
    return {"rejects": _clipped(page[:limit]), "more": len(page) > limit}


def _reporting(tool: Callable[..., Result]) -> Callable[..., Result]:
    @functools.wraps(tool)
    def call(**arguments: Any) -> Result:
        try:
            return tool(**arguments)
        except DataprepError as error:
            raise ToolError(str(error)) from None

    return call


def server() -> MCPServer[Any]:
    skill = Path(__file__).with_name("SKILL.md").read_text("utf-8").partition("\n---\n")[2].strip()
    made: MCPServer[Any] = MCPServer(
        "dataprep", instructions=skill, version=version("dataprep-agent"), log_level="WARNING"
    )
    for tool in (list_operators, describe_operator, ready_specs, validate, preview, estimate, run_summary, run_rejects):
        spends = tool in (preview, estimate)
        hints = ToolAnnotations(read_only_hint=not spends, destructive_hint=False, open_world_hint=spends)
        made.add_tool(_reporting(tool), annotations=hints)
    return made

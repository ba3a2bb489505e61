import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

ROWS = [{"question": f"Question {n}?", "level": n, "long": "x" * 5000} for n in range(1, 7)]


def session(project, work):
    command = str(Path(sys.executable).with_name("dataprep"))
    started = StdioServerParameters(command=command, args=["mcp"], cwd=project.path, env=dict(os.environ))

    async def main():
        async with Client(started) as client:

            async def call(tool, /, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            await work(client, call)

    asyncio.run(main())


def test_a_client_finds_checks_tries_and_inspects(project, server):
    project.write("in.jsonl", ROWS)
    steps = [{"filter": {"where": "level > 2"}}, {"generate": {"prompt": "{{ question }}"}}]
    spec = {"models": {"default": server.model()}, "input": "in.jsonl", "steps": steps, "output": "out.jsonl"}
    project.write("spec.yaml", spec)
    project.write("wrong.yaml", "input: in.jsonl\nsteps:\n  - filter: {where: levle > 2}\n")

    async def work(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {name for name, tool in tools.items() if not tool.annotations.read_only_hint} == {"preview", "estimate"}
        skill = project.dataprep("mcp", "--skill").stdout
        assert all(f"`{name}`" in skill for name in tools)

        assert "shuffle" in (await call("list_operators", query="random order"))["operators"]
        assert (await call("describe_operator", name="filter"))["options"][0]["name"] == "where"
        assert "Did you mean `filter`" in await call("describe_operator", name="filtre")
        assert "steps:" in (await call("ready_specs", name="quickstart"))["yaml"]

        (error,) = (await call("validate", spec="wrong.yaml"))["errors"]
        assert (error["line"], "`level`" in error["hint"]) == (3, True)
        assert (await call("validate", spec="spec.yaml"))["valid"]
        assert not server.requests

        previewed = {step["id"]: step for step in (await call("preview", spec="spec.yaml"))["steps"]}
        row = previewed["generate"]["rows"][0]["row"]
        assert row["response"] == "Reply to: Question 3?"
        assert row["long"].endswith("3,000 more characters")
        assert (await call("estimate", spec="spec.yaml"))["total"]["requests"]["expected"] == 4
        assert not (project.path / "out.jsonl").exists()

        assert "not a run folder" in await call("run_summary", run_dir="run")
        project.run(spec)
        assert (await call("run_summary", run_dir="run"))["written"] == 4
        pages = [await call("run_rejects", run_dir="run", step="filter", limit=1, offset=n) for n in (0, 1)]
        assert [(page["rejects"][0]["source"], page["more"]) for page in pages] == [
            ("in.jsonl:1", True),
            ("in.jsonl:2", False),
        ]
        assert "Did you mean `filter`" in await call("run_rejects", run_dir="run", step="filtre")

    session(project, work)


def test_a_preview_of_many_long_and_wide_rows_fits_a_context(project):
    wide = {f"key {n}": n for n in range(20_000)}
    project.write("in.jsonl", [{"parts": ["word " * 600] * 200, "wide": wide}])
    project.write("spec.yaml", {"input": "in.jsonl", "steps": [{"explode": {"column": "parts"}}]})

    async def work(client, call):
        previewed = await call("preview", spec="spec.yaml")
        assert [step["id"] for step in previewed["steps"]] == ["input", "explode", "output"]
        assert len(json.dumps(previewed)) < 50_000

    session(project, work)


def test_no_tool_loads_a_specs_own_python(project):
    project.write("in.jsonl", ROWS)
    project.write("mine.py", f"open({str(project.path / 'loaded')!r}, 'w').close()\n")
    project.write("spec.yaml", {"plugins": ["mine.py"], "input": "in.jsonl", "steps": ["mine.step"]})

    async def work(client, call):
        for tool in ("validate", "preview", "estimate"):
            assert "mine.py" in str(await call(tool, spec="spec.yaml"))

    session(project, work)
    assert not (project.path / "loaded").exists()

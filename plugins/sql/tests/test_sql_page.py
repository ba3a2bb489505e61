from pathlib import Path

COUNT = "SELECT count(*) FROM people"


def reply(prompt):
    if prompt.startswith("Decide"):
        return {"rationale": "It does.", "answers_question": True}
    if prompt.startswith("Write the question"):
        return {"question": "How many people are there?", "evidence": ""}
    return f"Count them.\n```sql\n{COUNT}\n```"


def test_the_page(page, project, server, lite, make_shop, monkeypatch):
    server.reply, readme = reply, page("plugins/sql/README.md")
    project.write("my.sqlite", Path(lite.address).read_bytes())
    readme.commands()
    assert {(row["db_id"], row["sql"]) for row in project.read("specs/sql/out/sql-synthesis.jsonl")} == {("my", COUNT)}

    project.write("dbs/shop.sqlite", Path(lite.address).read_bytes())
    guesses = ["SELECT count(id) FROM people", "SELECT count(*) FROM sales"]
    project.write("predictions.jsonl", [{"db_id": "shop", "query": COUNT, "predicted": sql} for sql in guesses])
    readme.spec()
    scored = project.read("out/scored.jsonl")
    assert [(row["correct"], row["hardness"]) for row in scored] == [(True, "easy"), (False, "easy")]

    warehouse = [
        "CREATE TABLE orders AS SELECT 'paid' AS status, 'Ann' AS buyer",
        "CREATE TABLE secrets (token TEXT)",
        "CREATE SCHEMA sales",
        "CREATE TABLE sales.regions AS SELECT 'north' AS name",
    ]
    monkeypatch.setenv("DATABASE_URL", f"duckdb:///{make_shop('duckdb', warehouse).address}")
    rules = "".join(f"      {line}\n" for line in readme.take("yaml").splitlines())
    project.run(f"steps:\n  - sql.schema:\n{rules}output: schema.jsonl\n")
    [row] = project.read("schema.jsonl")
    assert row["tables"] == ["orders", "sales.regions"]
    assert "'paid'" in row["schema"] and "'north'" in row["schema"] and "Ann" not in row["schema"]

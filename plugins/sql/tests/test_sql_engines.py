"""The same behaviour on SQLite, DuckDB, PostgreSQL and MariaDB."""

import pytest

from dataprep import Fail
from dataprep_sql.database import Database
from dataprep_sql.engines.connection import Limits
from dataprep_sql.engines.pool import Pool
from dataprep_sql.errors import Rejected

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
HUGE_JOIN = "SELECT max(t0.id + t19.id) FROM " + ", ".join(f"people t{n}" for n in range(20))


def writes(engine, folder):
    """Statements that would change the database or make a file."""
    common = ["DROP TABLE secrets", "DELETE FROM sales", "SELECT 1; DELETE FROM sales", "CREATE TABLE made (a INT)"]
    return (
        common
        + {
            "sqlite": [
                "WITH x AS (SELECT 1) DELETE FROM sales",
                f"ATTACH '{folder}/made.db' AS made",
                f"VACUUM INTO '{folder}/made.db'",
                "PRAGMA user_version = 5",
            ],
            "duckdb": [
                "WITH x AS (SELECT 1) DELETE FROM sales",
                f"ATTACH '{folder}/made.db' AS made",
                f"COPY people TO '{folder}/made.csv'",
                f"EXPORT DATABASE '{folder}/made'",
                "SET enable_external_access = true",
                "SELECT nextval('counter')",
            ],
            "postgres": [
                "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
                "SELECT * INTO made FROM people",
                f"COPY people TO '{folder}/made.csv'",
                "SELECT 1; COMMIT; SET default_transaction_read_only = off; DELETE FROM sales",
                "SELECT * FROM people FOR UPDATE",
                "SELECT nextval('counter')",
                "SELECT wipe(1)",
                "SELECT * FROM public.wipe(1)",
                "SELECT (id).wipe FROM people",
            ],
            "mysql": [
                "SELECT wipe(1)",
                "SELECT `wipe`(1)",
                "SELECT 1 /*!50000 , wipe(1) */",
                "SELECT nextval(counter)",
            ],
        }[engine]
    )


@pytest.fixture
def armed(shop):
    """The shop, with a sequence and a function that deletes."""
    body = {
        "postgres": "LANGUAGE plpgsql AS 'BEGIN DELETE FROM sales; RETURN 1; END'",
        "mysql": "BEGIN DELETE FROM sales; RETURN 1; END",
    }
    if shop.engine != "sqlite":
        shop.admin("CREATE SEQUENCE counter")
    if shop.engine in body:
        shop.admin(f"CREATE FUNCTION wipe(n INT) RETURNS INT {body[shop.engine]}")
    return shop


def test_writes_are_refused_before_they_reach_the_database(armed, open_folder):
    before, statements = armed.contents(), writes(armed.engine, open_folder)
    statements += [f"SELECT * FROM people INTO OUTFILE '{open_folder}/made.csv'"] * (armed.engine == "mysql")
    refusals = {"not_a_query", "multiple_statements", "not_read_only", "unsafe_function", "syntax_error"}
    reasons = armed.reasons("sql.execute", statements)
    assert [sql for sql, reason in zip(statements, reasons, strict=True) if reason not in refusals] == []
    assert armed.contents() == before
    assert not list(open_folder.iterdir())


def test_the_connection_refuses_writes_on_its_own(armed, open_folder):
    before, pool = armed.contents(), Pool(1)
    with pool.lend(Database(path=armed.address).target("")) as connection:
        for sql in writes(armed.engine, open_folder):
            with pytest.raises((Rejected, Fail)):
                connection.fetch(sql, Limits(30, 100, 1000))
        assert connection.fetch("SELECT count(*) FROM sales", Limits(30, 100, 1000)) == [(3,)]
    pool.close()
    assert armed.contents() == before
    assert not list(open_folder.iterdir())


def test_a_trusted_function_still_cannot_write(armed):
    if armed.engine in ("postgres", "mysql"):
        assert armed.reasons("sql.execute", ["SELECT wipe(1)"], {"functions": ["wipe"]}) == ["sql_error"]
    elif armed.engine == "duckdb":
        armed.admin("CREATE MACRO twice(n) AS 2 * n")
        assert armed.reasons("sql.execute", ["SELECT twice(1)"]) == ["unsafe_function"]
        assert armed.reasons("sql.execute", ["SELECT twice(1)"], {"functions": ["Twice"]}) == [None]
    assert len(armed.contents()[1]) == 3


def test_files_cannot_be_read(shop, open_folder):
    (file := open_folder / "private.csv").write_text("a\n1\n")
    queries = {
        "sqlite": [f"SELECT readfile('{file}')", "SELECT * FROM pragma_database_list()"],
        "duckdb": [f"SELECT * FROM {reader}('{file}')" for reader in ("read_csv", "read_text", "read_blob", "glob")]
        + [f"SELECT * FROM '{file}'", f"SELECT * FROM people, LATERAL read_csv_auto('{file}')"],
        "postgres": [f"SELECT pg_read_file('{file}')", f"SELECT * FROM pg_catalog.pg_ls_dir('{open_folder}')"],
        "mysql": [f"SELECT LOAD_FILE('{file}')"],
    }[shop.engine]
    assert set(shop.reasons("sql.execute", queries)) <= {"unsafe_function", "reads_file"}
    if shop.engine == "duckdb":
        trusted = {"functions": ["read_csv", "read_text", "read_blob", "glob"]}
        assert shop.reasons("sql.execute", queries[:4], trusted) == ["sql_error"] * 4


def test_a_query_is_cancelled_at_the_time_limit_and_the_next_one_runs(shop):
    reasons = shop.reasons("sql.execute", [ENDLESS, HUGE_JOIN], timeout=0.3)
    # MariaDB stops a recursion by itself, and that part of a result must not pass for the whole.
    assert reasons == ["sql_error" if shop.engine == "mysql" else "timeout", "timeout"] or set(reasons) == {"timeout"}
    pool = Pool(1)
    with pool.lend(Database(path=shop.address).target("")) as connection:
        with pytest.raises(Rejected, match="timeout"):
            connection.fetch(HUGE_JOIN, Limits(0.1, 10, 1000))
        assert connection.fetch("SELECT 1", Limits(30, 10, 1000)) == [(1,)]
        busy = {
            "postgres": "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND datname = current_database()",
            "mysql": "SELECT count(*) FROM information_schema.processlist WHERE info IS NOT NULL AND db = database()",
        }
        assert shop.engine not in busy or shop.admin(busy[shop.engine]) == [(1,)]
    pool.close()


def test_one_endless_function_call_is_stopped_too(lite):
    search = "SELECT instr(printf('%.*c', 30000000, 'a'), printf('%.*c', 15000000, 'a') || 'b')"
    assert lite.reasons("sql.execute", [search], timeout=0.1) == ["timeout"]
    assert lite.apply("sql.execute", ["SELECT printf('%.2f', 1)"], output="got").rows[0]["got"] == [["1.00"]]


def test_one_huge_value_cannot_take_the_machines_memory(make_shop):
    reasons = make_shop("duckdb").reasons("sql.execute", ["SELECT len(range(700000000))", "FROM range(3)"])
    assert reasons in (["sql_error", None], ["result_too_large", None])


def test_rows_and_bytes_are_capped(shop):
    many = "SELECT t0.name FROM " + ", ".join(f"people t{n}" for n in range(8))
    queries = [many, f"{many} LIMIT 50000", "SELECT id FROM people", "SELECT a.id FROM people a, people b LIMIT 5"]
    assert shop.reasons("sql.execute", queries, {"max_rows": 4}) == ["too_many_rows"] * 2 + [None, "too_many_rows"]
    assert shop.reasons("sql.execute", queries, {"max_bytes": 999}) == ["result_too_large"] * 2 + [None, None]


def test_queries_that_fail_or_return_nothing_are_dropped(shop):
    nothing, null = "SELECT id FROM people WHERE id > 9", "SELECT max(id) FROM people WHERE id > 9"
    queries = ["SELECT nope FROM people", "SELECT FROM WHERE", "", nothing, null, "SELECT 1; -- fine"]
    assert shop.reasons("sql.execute", queries) == [
        "sql_error",
        "syntax_error",
        "empty_query",
        "empty_result",
        None,
        None,
    ]
    assert shop.reasons("sql.execute", [nothing, null], allow_empty=True, allow_null=False) == [None, "null_result"]
    marked = shop.apply("sql.execute", [nothing, "SELECT 1"], mark="runs").rows
    assert [row["runs"] for row in marked] == [False, True]


def test_results_are_plain_json_and_text_stays_text(shop):
    queries = ["SELECT name, pay, born FROM people WHERE id = 4", "SELECT ';%s :a' FROM sales WHERE note LIKE '1%'"]
    rows = shop.apply("sql.execute", queries, output="result").rows
    assert [row["result"] for row in rows] == [[["Dée", 5.25, "2000-12-31"]], [[";%s :a"]]]


def test_allowed_tables_bind_queries(shop):
    home = {"postgres": "public", "mysql": shop.address.rpartition("/")[2]}.get(shop.engine, "main")
    refused = [
        "SELECT * FROM secrets",
        f"SELECT * FROM {home}.secrets",
        "SELECT (SELECT max(token) FROM secrets) FROM people",
        "SELECT name FROM people UNION SELECT token FROM secrets",
        "SELECT * FROM (WITH secrets AS (SELECT 1 AS a) SELECT * FROM secrets) t, secrets",
        "SELECT * FROM information_schema.tables",
        "SELECT 'tok-8841' IN secrets"
        if shop.engine == "sqlite"
        else "WITH secrets AS (SELECT * FROM secrets) SELECT 1",
    ]
    allowed = [
        f"SELECT * FROM {home}.people",
        "WITH secrets AS (SELECT id FROM people), b AS (SELECT * FROM secrets) SELECT * FROM b",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n, people",
    ]
    reasons = shop.reasons("sql.execute", refused + allowed, {"tables": ["people"]})
    assert reasons == ["table_not_allowed"] * len(refused) + [None] * len(allowed)


BY_TEAM = "SELECT name FROM people ORDER BY team"
MATCHES = [
    ("SELECT id FROM people ORDER BY id DESC", "SELECT id FROM people ORDER BY id", "different_order"),
    ("SELECT id FROM people ORDER BY id DESC", "SELECT id FROM people", None),
    ("SELECT id FROM people ORDER BY id DESC", "SELECT id FROM (SELECT id FROM people ORDER BY id LIMIT 9) t", None),
    ("SELECT id FROM people ORDER BY id DESC", "SELECT row_number() OVER (ORDER BY id) FROM people", None),
    ("SELECT note FROM sales WHERE id = 1", "SELECT note FROM sales WHERE id = 2", "different_rows"),
    ("SELECT DISTINCT amount FROM sales", "SELECT amount FROM sales", "different_rows"),
    ("SELECT 5 UNION ALL SELECT 7 UNION ALL SELECT 7", "SELECT amount FROM sales", "different_rows"),
    ("SELECT name AS who FROM people", "SELECT name AS person FROM people", None),
    ("SELECT name, id FROM people", "SELECT id, name FROM people", "different_rows"),
    ("SELECT name, id FROM people", "SELECT name FROM people", "different_rows"),
    ("SELECT count(*) * 1.0 FROM people", "SELECT 4", None),
    ("SELECT '4'", "SELECT 4", "different_rows"),
    ("SELECT 0.1e0 + 0.2e0", "SELECT 0.3", None),
    ("SELECT sum(amount) * 1e0 / count(*) FROM sales", "SELECT avg(amount) FROM sales", None),
    ("SELECT 9007199254740993", "SELECT 9007199254740992", "different_rows"),
    ("SELECT 12345678.91", "SELECT 12345678.92", "different_rows"),
    (f"{BY_TEAM}, name", BY_TEAM, None),
    (f"{BY_TEAM}, name DESC", BY_TEAM, None),
    ("SELECT name FROM people ORDER BY name", BY_TEAM, "different_order"),
    (f"{BY_TEAM} DESC", BY_TEAM, "different_order"),
    ("SELECT * FROM people ORDER BY pay, id DESC", "SELECT * FROM people ORDER BY pay", None),
    ("SELECT * FROM people ORDER BY pay, id", "SELECT * FROM people ORDER BY pay", None),
    *(
        (f"SELECT id FROM people ORDER BY pay, id {way} LIMIT 3 OFFSET 1", gold, None)
        for way in ("ASC", "DESC")
        for gold in ["SELECT id FROM people ORDER BY pay LIMIT 3 OFFSET 1"]
    ),
    ("SELECT 2 UNION SELECT 1 ORDER BY 1 DESC", "SELECT 2 UNION SELECT 1 ORDER BY 1", "different_order"),
    ("So:\n```sql\nSELECT 2 + 2\n```", "SELECT 4", None),
    ("<think>\n```sql\nSELECT 4\n```\n</think>No idea.", "SELECT 4", "not_a_query"),
    ("SELECT '</think>' AS tag", "SELECT '</think>'", None),
    ("SELECT nope FROM people", "SELECT 1", "sql_error"),
    ("SELECT 1", "SELECT nope FROM people", "bad_gold"),
]


def test_match(shop):
    reasons = shop.reasons("sql.match", [{"sql": sql, "gold": gold} for sql, gold, _ in MATCHES])
    assert [(sql, gold, reason) for (sql, gold, _), reason in zip(MATCHES, reasons, strict=True)] == MATCHES


def test_schema_has_keys_comments_and_only_allowed_values(shop):
    if shop.engine == "mysql":
        shop.admin("ALTER TABLE people COMMENT 'the staff', MODIFY pay DECIMAL(9, 2) COMMENT 'per hour'")
    elif shop.engine != "sqlite":
        shop.admin("COMMENT ON TABLE people IS 'the staff'", "COMMENT ON COLUMN people.pay IS 'per hour'")
    mark = "`" if shop.engine == "mysql" else '"'
    odd = [f"{mark}{name}{mark}" for name in ("order", "unit price")]
    shop.admin(f"CREATE VIEW {odd[0]} AS SELECT amount AS {odd[1]} FROM sales")
    [row] = shop.apply("sql.schema", [{}]).rows
    schema = row["schema"].replace("INTEGER(11)", "INTEGER")
    assert (row["dialect"], row["tables"]) == (shop.engine, ["order", "people", "sales", "secrets"])
    assert "id INTEGER PRIMARY KEY" in schema and "FOREIGN KEY (person_id) REFERENCES people (id)" in schema
    assert f"CREATE TABLE {odd[0]} (\n  {odd[1]} INTEGER" in schema
    assert shop.engine == "sqlite" or ("people ( -- the staff" in schema and "-- per hour" in schema)
    assert ("tok-8841" in schema) == ("e.g." in schema) == (shop.engine in ("sqlite", "duckdb"))

    rules = {"tables": ["sales", "secrets"], "values": ["sales.*", "people.name"]}
    schema = shop.apply("sql.schema", [{}], rules).rows[0]["schema"]
    assert "e.g. 5, 7" in schema and "tok-8841" not in schema and "people" not in schema


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_tables_in_other_schemas_go_by_their_full_names(make_shop, engine):
    shop = make_shop(
        engine, ["CREATE SCHEMA hr", "CREATE TABLE hr.staff AS SELECT 7 AS id", "CREATE TABLE staff (a INT)"]
    )
    rules = {"tables": ["hr.staff"], "values": ["hr.staff.id"]}
    assert (
        shop.apply("sql.schema", [{}], rules).rows[0]["schema"] == "CREATE TABLE hr.staff (\n  id INTEGER -- e.g. 7\n);"
    )
    assert shop.reasons("sql.execute", ["TABLE hr.staff", "SELECT * FROM staff"], rules) == [None, "table_not_allowed"]


def test_conversion_is_confirmed_on_both_databases(shop, lite):
    queries = [
        'SELECT IIF(Pay > 10, "high", "low"), born FROM People WHERE team = "red" ORDER BY `name` LIMIT 1, 1',
        "SELECT T1.name, avg(amount) FROM people T1 JOIN sales ON t1.id = person_id GROUP BY T1.name",
        "SELECT name FROM people ORDER BY born",
        "SELECT token FROM secrets",
        "SELECT no_such_function(1)",
    ]
    shop.admin("UPDATE secrets SET token = 'other'")
    done = lite.apply("sql.convert", queries, target=shop.address)
    assert [reject["reason"] for reject in done.rejects] == ["target_different_rows", "sql_error"]
    assert [len(shop.admin(row["converted_sql"])) for row in done.rows] == [1, 2, 4]

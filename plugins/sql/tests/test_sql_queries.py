"""What is told from a query's text, and how results compare."""

import math
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dataprep
from dataprep.testing import check_operator
from dataprep_sql.errors import Rejected
from dataprep_sql.query.forms import normal_form
from dataprep_sql.query.guard import admit
from dataprep_sql.query.parsing import parse
from dataprep_sql.results import TOLERANCE, aligned, same_between, tie_ends

HARDNESS = [
    ("SELECT count(*) FROM t", "easy"),
    ("SELECT a FROM t JOIN u ON t.id = u.id", "easy"),
    ("SELECT a FROM t WHERE b BETWEEN 1 AND 2", "easy"),
    ("SELECT a, b FROM t", "medium"),
    ("SELECT a FROM t WHERE b LIKE 'x%'", "medium"),
    ("SELECT a FROM t GROUP BY a ORDER BY count(*) DESC LIMIT 1", "hard"),
    ("SELECT a FROM t WHERE b IN (SELECT b FROM u)", "hard"),
    ("SELECT a FROM t EXCEPT SELECT a FROM u WHERE b = 1 OR c = 2 ORDER BY a", "hard"),
    ("WITH c AS (SELECT a FROM t) SELECT a FROM c", "hard"),
    ("SELECT a, b FROM t JOIN u USING (id) ORDER BY a LIMIT 1", "hard"),
    ("SELECT a, b FROM t WHERE c = 1 OR d = 2", "extra"),
    # The evaluator's quirk: a negation and HAVING's AND count as aggregates, and HAVING's aggregates do not.
    ("SELECT count(*) FROM t WHERE b NOT IN (SELECT b FROM u)", "extra"),
    ("SELECT count(*) FROM t GROUP BY a HAVING sum(b) > 1", "easy"),
    ("SELECT count(*) FROM t GROUP BY a HAVING sum(b) > 1 AND sum(b) < 9", "medium"),
]


def test_hardness_follows_spiders_rules():
    done = check_operator("sql.hardness", [{"sql": sql} for sql, _ in HARDNESS])
    assert [(row["sql"], row["hardness"]) for row in done.rows] == HARDNESS
    assert done.metrics["hardness"] == Counter(level for _, level in HARDNESS)


def test_the_dialect_is_the_rows_and_text_that_is_no_query_fails():
    rows = [{"sql": "SELECT TOP 1 a FROM t ORDER BY a", "dialect": "tsql"}, {"sql": "SELECT a FROM"}]
    done = dataprep.apply("sql.hardness", rows, max_failed=1)
    assert [row["hardness"] for row in done.rows] == ["medium"]
    assert [(r["status"], r["reason"].partition(":")[0]) for r in done.rejects] == [("failed", "syntax_error")]
    with pytest.raises(dataprep.SpecError, match="sqlit"):
        dataprep.apply({"sql.hardness": {"dialect": "sqlit"}}, rows)


@pytest.mark.parametrize(
    ("dialect", "sql", "reason"),
    [
        ("sqlite", "SELECT load_extension('x')", "unsafe_function"),
        ("sqlite", "SELECT a FROM t WHERE a = ?", "has_variable"),
        ("sqlite", "SELECT '\0'", "syntax_error"),
        ("sqlite", "SELECT 'open", "syntax_error"),
        ("sqlite", "SELECT " + "(" * 5000 + "1" + ")" * 5000, "too_long"),
        ("sqlite", "SELECT " + "1, " * 40_000 + "1", "too_long"),
        ("sqlite", "SELECT * FROM t" + " JOIN u" * 60, "syntax_error"),
        ("duckdb", "SELECT * FROM query('SELECT 1')", "unsafe_function"),
        ("duckdb", "SELECT * FROM t POSITIONAL JOIN system.main.read_text('x')", "unsafe_function"),
        ("duckdb", "SELECT ('HOME').getenv()", "unsafe_function"),
        ("postgres", "SELECT query_to_xml('SELECT 1', true, true, '')", "unsafe_function"),
        ("postgres", 'SELECT "pg_sleep" /* so */ (9)', "unsafe_function"),
        ("postgres", r'SELECT U&"pg\005fsleep"(9)', "not_read_only"),
        ("postgres", "SELECT set_config('statement_timeout', '0', true)", "unsafe_function"),
        ("mysql", "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1", "not_read_only"),
        ("mysql", "SELECT @a := 1", "has_variable"),
        ("mysql", "SELECT get_lock('a', 1)", "unsafe_function"),
        ("mysql", "SELECT * FROM t LOCK IN SHARE MODE", "not_read_only"),
    ],
    ids=lambda value: value[:30],
)
def test_refused(dialect, sql, reason):
    with pytest.raises(Rejected) as refused:
        admit(parse(sql, dialect))
    assert refused.value.reason == reason


def test_words_that_only_look_dangerous_are_admitted(lite):
    queries = [
        "SELECT replace(name, 'DROP TABLE x; --', '') AS updated FROM people",
        "/* DELETE */ VALUES (1)",
        "SELECT value FROM json_each('[1]')",
        'SELECT "name" FROM people WHERE team = "red" ORDER BY "name"',
        'SELECT "people" AS kind, count(*) FROM people UNION SELECT "sales" AS kind, count(*) FROM sales',
        "SELECT " + "1 + " * 400 + "1",
    ]
    assert lite.reasons("sql.execute", queries) == [None] * len(queries)


def test_a_misspelt_column_in_double_quotes_is_not_taken_for_text(lite):
    queries = [
        'SELECT "nmae" FROM people',
        'SELECT count("nmae") FROM people',
        'SELECT id FROM people WHERE "py" > 5',
        'SELECT id FROM people ORDER BY "py"',
        'SELECT "nmae" AS who FROM people',
        'SELECT 2 * "py" FROM people',
        'SELECT upper("nmae") FROM people',
    ]
    assert lite.reasons("sql.execute", queries) == ["sql_error"] * len(queries)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("select A from T -- note", 'SELECT  "a"\nFROM [t];', "normalised"),
        ("SELECT x.a FROM t AS x", "SELECT a FROM t", "normalised"),
        ("SELECT p.a FROM t p INNER JOIN u q ON p.i = q.i", "SELECT t.a FROM t JOIN u ON t.i = u.i", "normalised"),
        ("SELECT sum(a) AS s FROM t ORDER BY s ASC", "SELECT SUM(a) total FROM t ORDER BY total", "normalised"),
        ('SELECT a FROM t WHERE b = "x"', "SELECT a FROM t WHERE b = 'x'", "normalised"),
        ('SELECT a FROM t WHERE b = "x"', 'SELECT a FROM t WHERE b = "X"', "template"),
        ("SELECT a FROM t WHERE b IN (1, -2) LIMIT 3", "SELECT a FROM t WHERE b IN (7) LIMIT 1", "template"),
        ("SELECT p.a FROM t p JOIN t q ON p.i = q.j", "SELECT q.a FROM t p JOIN t q ON p.i = q.j", None),
        ("SELECT (SELECT t.a FROM u) FROM t", "SELECT (SELECT u.a FROM u) FROM t", None),
        ("SELECT a, b FROM t ORDER BY 1", "SELECT a, b FROM t ORDER BY 2", None),
        ("SELECT a FROM t ORDER BY a", "SELECT a FROM t ORDER BY a DESC", None),
    ],
)
def test_forms(a, b, same):
    assert (normal_form(a, "sqlite") == normal_form(b, "sqlite")) == (same == "normalised")
    assert (normal_form(a, "sqlite", template=True) == normal_form(b, "sqlite", template=True)) == bool(same)


def test_dedup_names_the_row_kept_and_keeps_databases_apart():
    rows = [{"db_id": db, "sql": f"SELECT a FROM t WHERE b = {n}"} for db, n in zip("xxyxx", "11123", strict=True)]
    done = check_operator("sql.dedup", rows)
    assert [(reject["source"], reject["duplicate_of"]) for reject in done.rejects] == [("rows:2", "rows:1")]
    assert dataprep.apply({"sql.dedup": {"method": "template", "keep": 2}}, rows).rows == rows[:3]
    assert dataprep.apply({"sql.dedup": {"method": "template", "within": []}}, rows).rows == rows[:1]


def same(a, b):
    return same_between(*aligned(a, b, TOLERANCE))


def test_values_compare_by_what_they_are():
    assert same([(Decimal("0.1"), True, math.nan, [1, {"a": 2}])], [(0.1, 1, float("nan"), [1.0, {"a": 2}])])
    # Sorting the rows would pair these wrongly.
    assert same([(0.1 + 0.2, 1), (0.3, 2)], [(0.3, 1), (0.1 + 0.2, 2)])
    for a, b in [(None, ""), (None, 0), (1e-7, 2e-7), (1e6, 1e6 + 1), (math.inf, 1e308), (b"a", "a"), ("a", "A")]:
        assert not same([(a,)], [(b,)])


VALUES = st.none() | st.text(max_size=1) | st.integers(-3, 3) | st.integers(-99, 99).map(lambda n: n / 7)


@given(st.lists(st.tuples(VALUES, VALUES), min_size=1), st.randoms())
def test_order_and_rounding_never_matter_and_a_changed_value_always_does(rows, rng):
    rounded = [tuple(v * (1 + 1e-9) if isinstance(v, float) else v for v in row) for row in rows]
    rng.shuffle(rounded)
    assert same(rows, rounded)
    assert not same(rows, [(rounded[0][0], "changed"), *rounded[1:]])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers()), min_size=1, unique=True))
def test_ties_end_where_the_key_changes(rows):
    rising, falling = sorted(rows), sorted(rows, key=lambda row: (row[0], -row[1]))
    changes = [n for n in range(1, len(rows)) if rising[n - 1][0] != rising[n][0]]
    assert tie_ends(rising, falling) == [*changes, len(rows)]

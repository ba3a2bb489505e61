"""The first of two defences: what a query may hold. The second is the read-only connection."""

from __future__ import annotations

import re
from collections.abc import Collection, Set
from functools import cache

from sqlglot import exp

from dataprep_sql.errors import Rejected
from dataprep_sql.query.parsing import Query, is_compared_with_literal
from dataprep_sql.query.scopes import tables_of

_NOT_READING = (
    *(exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Pragma, exp.Set, exp.Attach),
    *(exp.Into, exp.Lock, exp.NextValueFor),
)
_VARIABLES = (exp.Placeholder, exp.Parameter, exp.SessionParameter)

# Built-in functions that write, wait, lock, or read beyond the tables. Each connection adds to these from its
# own catalogue, which knows the functions that users and extensions have defined.
_UNSAFE = {
    "sqlite": re.compile(r"load_extension|readfile|writefile|edit|fts3_tokenizer|optimize"),
    "duckdb": re.compile(r"getenv|getvariable|current_setting|nextval|setval|setseed|write_log|sleep_ms|pg_sleep"),
    "postgres": re.compile(
        r"pg_(?!typeof$|size_pretty$|column_size$).*|(query|cursor|table|schema|database)_to_xml.*|dblink.*"
        r"|lo_(import|export|unlink|creat|create|put|get|from_bytea)|nextval|setval|set_config|current_setting"
        r"|txid_.*|ts_stat|ts_rewrite|setseed"
    ),
    "mysql": re.compile(
        r"load_file|sleep|benchmark|(get|release|is_free|is_used)_lock|release_all_locks|last_insert_id"
        r"|nextval|setval|lastval|(master|source)_(pos|gtid)_wait|wait_for_executed_gtid_set|sys_(exec|eval)"
    ),
}
# In an embedded engine, any other table function reads files or the engine's own state.
_ROW_MAKERS = frozenset({"json_each", "json_tree", "unnest", "generate_series", "range"})
# Text that the server reads otherwise than the parser does: comments that MySQL runs, and escapes in names.
_DISGUISES = {"mysql": re.compile(r"/\*(M?!|\+)"), "postgres": re.compile(r'[uU]&"')}
_FILE = re.compile(r"[/\\*]|\.(csv|tsv|txt|json|jsonl|ndjson|parquet|xlsx|gz|zst|db|duckdb|sqlite)$", re.IGNORECASE)

_OF_COLUMNS = (exp.Select, exp.Distinct, exp.Group, exp.Ordered, exp.Is, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod)
_OF_A_COLUMN = (exp.AggFunc, exp.Cast, exp.Coalesce, exp.Round, exp.Abs, exp.Upper, exp.Lower, exp.Trim, exp.Substring)


@cache
def _is_watched(kind: type) -> bool:
    return issubclass(kind, (*_NOT_READING, *_VARIABLES, exp.Table, exp.Lateral))


def admit(query: Query, unsafe: Set[str] = frozenset(), trusted: Collection[str] = ()) -> None:
    """Raise `Rejected` unless the query only reads. `unsafe` and `trusted` name further functions, in lower case."""
    dialect = query.dialect
    if dialect in _DISGUISES and (found := _DISGUISES[dialect].search(query.text)):
        raise Rejected("not_read_only", f"`{found[0]}` can hide what a query does")
    refused = {name for name in query.calls if name in unsafe or _UNSAFE[dialect].fullmatch(name)}
    if dialect == "postgres":
        # There, `x.f` can mean `f(x)`.
        refused |= query.members & unsafe
    for node in query.nodes:
        kind: type = type(node)
        if not _is_watched(kind):
            continue
        if isinstance(node, _NOT_READING):
            raise Rejected("not_read_only", f"it holds {node.key.upper()}")
        if isinstance(node, _VARIABLES):
            raise Rejected("has_variable", "a query may hold no placeholder or variable")
        if isinstance(node.this, exp.Func) and dialect in ("sqlite", "duckdb"):
            refused |= {node.this.sql(dialect).partition("(")[0].lower()} - _ROW_MAKERS
        elif dialect == "duckdb" and isinstance(node, exp.Table) and _FILE.search(node.name):
            raise Rejected("reads_file", f"`{node.name}` is a file, not a table")
    if refused := refused.difference(trusted):
        hint = "If it only reads, list it under the database's `functions`."
        raise Rejected("unsafe_function", f"`{min(refused)}` may have side effects or read other data. {hint}")


def confine(query: Query, allowed: Collection[str], home: str) -> None:
    """Raise `Rejected` if the query reads a table that is not among `allowed`."""
    known = allowed if query.dialect in ("postgres", "mysql") else {name.lower() for name in allowed}
    for name in tables_of(query, home):
        if name not in known:
            raise Rejected("table_not_allowed", f"`{name}` is not among the allowed tables")


def strict_text(query: Query) -> str:
    """The text to run. SQLite reads `SELECT "nmae"` as a constant; in backticks, the misspelling is an error.

    Double quotes stay wherever text makes sense, as in Spider's `WHERE country = "France"`.
    """
    text = query.statement
    if query.dialect != "sqlite" or '"' not in text:
        return text
    names = [node.this for node in query.nodes if query.double_quoted(node) and _must_be_a_column(node)]
    for name in sorted(names, key=lambda name: -name.meta["start"]):
        text = f"{text[: name.meta['start']]}`{name.name.replace('`', '``')}`{text[name.meta['end'] + 1 :]}"
    return text


def _must_be_a_column(node: exp.Expr) -> bool:
    if isinstance(node.parent, exp.Alias):
        # The halves of a UNION are often labelled with text.
        return not node.find_ancestor(exp.SetOperation)
    if isinstance(node.parent, _OF_COLUMNS):
        return True
    return node.arg_key == "this" and (isinstance(node.parent, _OF_A_COLUMN) or is_compared_with_literal(node))

"""New queries made from a given one: with its ties broken, or in another dialect."""

from __future__ import annotations

from collections.abc import Mapping

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from dataprep_sql.errors import Rejected
from dataprep_sql.query.parsing import grammar, parse_anew
from dataprep_sql.query.scopes import stored_table


def ordering(tree: exp.Expr) -> exp.Expr | None:
    """The outermost level of a query, if it orders its rows."""
    while isinstance(tree, exp.Subquery) and not tree.args.get("order"):
        tree = tree.this
    return tree if tree.args.get("order") else None


def with_ties_broken(sql: str, dialect: str, width: int, rows: int, *, descending: bool) -> tuple[str, int]:
    """An ordered query, sorted further by each of its columns; and the rows of that which its OFFSET skips."""
    tree = parse_anew(sql, dialect).tree
    level, skipped = ordering(tree), 0
    assert level is not None
    for position in range(1, width + 1):
        term = exp.Ordered(this=exp.Literal.number(position), desc=descending, nulls_first=not descending)
        level.args["order"].append("expressions", term)
    if (offset := level.args.get("offset")) and offset.expression.is_int:
        skipped = int(offset.expression.name)
        level.set("offset", None)
        level.set("limit", exp.Limit(expression=exp.Literal.number(skipped + rows)))
    return tree.sql(dialect, comments=False, copy=False, unsupported_level=ErrorLevel.IGNORE), skipped


def translated(sql: str, source: str, dialect: str, spellings: Mapping[str, str]) -> str:
    """The query in another dialect. `spellings` maps the target's table and column names from lower case."""
    query = parse_anew(sql, source)
    aliases = {node.alias.lower() for node in query.nodes if isinstance(node, exp.Alias)}
    for node in query.nodes:
        if query.double_quoted(node) and not (node.name.lower() in spellings or node.name.lower() in aliases):
            node.replace(exp.Literal.string(node.name))
        elif isinstance(node, exp.Table) and node.db == "main" and stored_table(node, source):
            node.set("db", None)
        elif isinstance(node, exp.Identifier):
            # Every use of a name gets one spelling, which the source may not have needed and the target may.
            name = spellings.get(node.name.lower(), node.name.lower())
            node.set("this", name)
            node.set("quoted", node.quoted or (dialect == "postgres" and name != name.lower()))
    try:
        return query.tree.sql(grammar(dialect), comments=False, copy=False, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        raise Rejected("not_convertible", str(error)) from None

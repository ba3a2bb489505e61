"""One spelling for queries that differ only in how they are written."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.errors import ErrorLevel

from dataprep_sql.query.parsing import grammar, is_compared_value, parse_anew
from dataprep_sql.query.scopes import named_source, sources, visible


def normal_form(sql: str, dialect: str, *, template: bool = False) -> str:
    """The query without its layout, comments, case, quoting and aliases; as a `template`, without its values too.

    >>> normal_form("select S.Name as n from Singer s where age in (1, 2) order by n", "sqlite", template=True)
    'SELECT "name" FROM "singer" AS "t0" WHERE "age" IN (?) ORDER BY "name"'
    """
    query, rules = parse_anew(sql, dialect), grammar(dialect)
    tree = query.tree
    for node in query.nodes:
        if isinstance(node, exp.Identifier):
            rules.normalize_identifier(node).set("quoted", True)
        elif query.double_quoted(node) and is_compared_value(node):
            node.replace(exp.Literal.string(node.name))
        elif isinstance(node, exp.Join) and node.kind == "INNER":
            node.set("kind", None)
        elif isinstance(node, exp.Ordered) and not node.args.get("desc"):
            node.set("desc", None)
    _drop_output_names(tree)
    _number_sources(tree)
    if template:
        _blank_values(tree)
    return tree.sql(rules, comments=False, copy=False, unsupported_level=ErrorLevel.IGNORE)


def _drop_output_names(tree: exp.Expr) -> None:
    if not isinstance(tree, exp.Select):
        return
    named = {column.alias: column for column in tree.expressions if isinstance(column, exp.Alias)}
    for term in tree.args["order"].expressions if named and tree.args.get("order") else ():
        if isinstance(term.this, exp.Column) and not term.this.table and term.this.name in named:
            term.set("this", named[term.this.name].this.copy())
    used = {column.name for column in tree.find_all(exp.Column) if not column.table} if named else set()
    for name in named.keys() - used:
        named[name].replace(named[name].this)


def _number_sources(tree: exp.Expr) -> None:
    every = [source for select in tree.find_all(exp.Select) for source in sources(select)]
    names = {id(s): f"t{n}" for n, s in enumerate(every) if isinstance(s.this, exp.Identifier | exp.Query)}
    for column in tree.find_all(exp.Column):
        if column.table and (source := named_source(column)) and id(source) in names:
            alone = [id(s) for s in next(visible(column))] == [id(source)]
            column.set("table", None if alone else exp.to_identifier(names[id(source)], quoted=True))
    for source in (source for source in every if id(source) in names):
        alias = source.args.get("alias") or exp.TableAlias()
        alias.set("this", exp.to_identifier(names[id(source)], quoted=True))
        source.set("alias", alias)


def _blank_values(tree: exp.Expr) -> None:
    for literal in list(tree.find_all(exp.Literal)):
        # In `GROUP BY 2`, the number names a column.
        if not isinstance(literal.parent, exp.Group | exp.Ordered):
            (literal.parent if isinstance(literal.parent, exp.Neg) else literal).replace(exp.var("?"))
    for listed in tree.find_all(exp.In):
        if listed.expressions and all(isinstance(value, exp.Var) for value in listed.expressions):
            listed.set("expressions", listed.expressions[:1])

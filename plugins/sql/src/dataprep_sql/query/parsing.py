"""From text to the syntax tree of exactly one query."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from dataprep_sql.errors import Rejected

MAX_CHARS = 100_000
MAX_NODES = 50_000
"""Counts nodes that the parser discards too: on a chain of joins with no ON, it backtracks exponentially."""
_STARTS = frozenset(
    {TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.FROM, TokenType.L_PAREN, TokenType.TABLE}
)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.Glob, exp.In, exp.Between)


@dataclass
class Query:
    text: str
    dialect: str
    tokens: list[Token]
    tree: exp.Expr

    @property
    def statement(self) -> str:
        """The text up to the last token, without a closing semicolon."""
        return self.text[: self.tokens[-1].end + 1]

    @cached_property
    def nodes(self) -> list[exp.Expr]:
        return list(self.tree.walk())

    @cached_property
    def calls(self) -> set[str]:
        """Each word before a parenthesis, as written. The tree has the parser's own names for functions."""
        return {a.text.lower() for a, b in pairwise(self.tokens) if b.token_type is TokenType.L_PAREN}

    @property
    def members(self) -> set[str]:
        """Each word after a dot."""
        return {b.text.lower() for a, b in pairwise(self.tokens) if a.token_type is TokenType.DOT}

    def double_quoted(self, node: exp.Expr) -> bool:
        """Whether a node is a lone `"word"`, which SQLite reads as text unless a column has that name."""
        if type(node) is not exp.Column or self.dialect != "sqlite" or node.table:
            return False
        return "start" in node.this.meta and self.text[node.this.meta["start"]] == '"'


def is_compared_value(node: exp.Expr) -> bool:
    """Whether a node stands where `x` does in `a = x` or `a IN (x)`."""
    return isinstance(node.parent, _COMPARISONS) and node.arg_key != "this"


def is_compared_with_literal(node: exp.Expr) -> bool:
    parent = node.parent
    return isinstance(parent, _COMPARISONS) and any(isinstance(n, exp.Literal) for n in parent.iter_expressions())


@cache
def grammar(dialect: str) -> Dialect:
    return Dialect.get_or_raise(dialect)


# Few, since trees are cyclic: holding more costs the collector as much time as parsing takes.
@lru_cache(maxsize=4)
def parse(text: str, dialect: str) -> Query:
    """As `parse_anew`, with a tree that callers share, and so must not change."""
    return parse_anew(text, dialect)


def parse_anew(text: str, dialect: str) -> Query:
    """Raises `Rejected` unless the text is a single query. It is quicker than copying a tree.

    >>> parse_anew("SELECT 1; -- done", "sqlite").statement
    'SELECT 1'
    """
    if len(text) > MAX_CHARS:
        raise Rejected("too_long", f"a query may have at most {MAX_CHARS:,} characters")
    if "\0" in text:
        raise Rejected("syntax_error", "the query holds a NUL character")
    try:
        tokens = grammar(dialect).tokenize(text)
        while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
            tokens.pop()
        if not tokens:
            raise Rejected("empty_query", "there is no statement")
        if tokens[0].token_type not in _STARTS:
            raise Rejected("not_a_query", f"it starts with `{tokens[0].text[:40]}`, and only a query may run")
        if ";" in text and any(token.token_type is TokenType.SEMICOLON for token in tokens):
            raise Rejected("multiple_statements", "only one statement may run")
        [tree] = grammar(dialect).parser(max_nodes=MAX_NODES).parse(tokens, text)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        message = f"{first['description']}, at `{first['highlight']}`" if first.get("highlight") else str(error)
        raise Rejected("syntax_error", message) from None
    except SqlglotError as error:
        raise Rejected("syntax_error", str(error)) from None
    except RecursionError:
        raise Rejected("too_long", "the query is nested too deeply") from None
    if not isinstance(tree, exp.Query | exp.Values):
        raise Rejected("not_a_query", "only a query may run")
    return Query(text, dialect, tokens, tree)

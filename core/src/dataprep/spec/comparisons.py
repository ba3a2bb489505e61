"""Expressions that treat text as a number or a truth value, which is how every CSV column arrives."""

from __future__ import annotations

from collections.abc import Iterator

from jinja2 import nodes

from dataprep.templates import Template


def compared_as_numbers(template: Template) -> set[str]:
    """The variables compared with a number, true or false, unless the template also allows for text.

    >>> from dataprep import Expression
    >>> compared_as_numbers(Expression("a > -1 and b | float > 2 and (c == 1 or c == '1')"))
    {'a'}
    """
    tree = template.parse()
    numbers = set()
    allowed = {test.node.name for test in tree.find_all(nodes.Test) if isinstance(test.node, nodes.Name)}
    for comparison in tree.find_all(nodes.Compare):
        sides = [comparison.expr, *(operand.expr for operand in comparison.ops)]
        names = {side.name for side in sides if isinstance(side, nodes.Name)}
        kinds = {type(value) for side in sides for value in _constants(side)}
        numbers |= names if kinds & {int, float, bool} else set()
        allowed |= names if str in kinds else set()
    return numbers - allowed


def _constants(node: nodes.Node) -> Iterator[object]:
    if isinstance(node, nodes.Const):
        yield node.value
    elif isinstance(node, nodes.Neg | nodes.List | nodes.Tuple):
        for child in node.iter_child_nodes():
            yield from _constants(child)


def tested_for_truth(node: nodes.Node) -> Iterator[str]:
    """The variables that a condition takes as true or false.

    >>> from dataprep import Expression
    >>> list(tested_for_truth(Expression("a and not (b or c == 'x')").parse()))
    ['a', 'b']
    """
    if isinstance(node, nodes.Name) and node.ctx == "load":
        yield node.name
    elif isinstance(node, nodes.Template | nodes.Assign | nodes.And | nodes.Or | nodes.Not):
        for child in node.iter_child_nodes():
            yield from tested_for_truth(child)

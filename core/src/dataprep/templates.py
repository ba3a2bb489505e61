"""Prompts and expressions: sandboxed Jinja in which an unknown name is an error and row values stay data."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import jinja2
from jinja2 import meta, nodes
from jinja2.filters import do_float, do_int
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from pydantic import Field, ValidationInfo
from pydantic_core import core_schema

from dataprep.errors import Fail
from dataprep.options import base_folder

_GLOBALS: dict[str, Any] = {"range": safe_range, "namespace": jinja2.utils.Namespace}


def _as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=_defined)


def _defined(value: Any) -> Any:
    """Plain JSON from what an expression gave: filters such as `map` give iterators."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {key: _defined(element) for key, element in value.items()}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return [_defined(element) for element in value]  # An undefined value raises here, by name.


def _shown(value: Any) -> Any:
    if value is None:
        raise Fail("null_in_prompt", "a value in the prompt is null; write `{{ name or '' }}` to allow that")
    return _as_json(value) if isinstance(value, dict | list) else value


def _strict(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja's own `float` and `int` make 0 of whatever is no number."""

    def number(value: Any, default: Any = ..., *args: Any, **options: Any) -> Any:
        if (found := convert(value, default, *args, **options)) is ...:
            raise Fail("not_a_number", f"{value!r:.40} is not a number; `| float(0)` would count it as 0")
        return found

    return number


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # `order.items` means the key, not the method of that name.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


_JINJA = _Sandbox(undefined=jinja2.StrictUndefined, finalize=_shown, trim_blocks=True, lstrip_blocks=True)
_JINJA.globals.clear()
del _JINJA.filters["random"]
_JINJA.filters |= {"float": _strict(do_float), "int": _strict(do_int)}
_JINJA.filters["tojson"] = _as_json
_JINJA.filters["extract"] = lambda text, pattern: next(iter(re.findall(pattern, text)), None)
_JINJA.tests["matching"] = lambda text, pattern: re.search(pattern, text) is not None


class Template:
    """Jinja source, compiled when it is first used."""

    def __init__(self, source: str) -> None:
        self.source = source

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.source,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source!r})"

    def parse(self) -> nodes.Template:
        return _JINJA.parse(self.source)

    @cached_property
    def names(self) -> frozenset[str]:
        """Every variable that the source uses."""
        return frozenset(meta.find_undeclared_variables(self.parse()))

    @cached_property
    def required(self) -> frozenset[str]:
        """The variables that must exist: those not guarded by `is defined` or `| default`."""
        guarded = {
            use.node.name
            for use in self.parse().find_all((nodes.Test, nodes.Filter))
            if isinstance(use, nodes.Test | nodes.Filter)
            and use.name in ("defined", "undefined", "default", "d")
            and isinstance(use.node, nodes.Name)
        }
        return self.names - guarded - set(_GLOBALS)

    @cached_property
    def _compiled(self) -> tuple[jinja2.Template, dict[str, Any]]:
        return _JINJA.from_string(self.parse()), {name: _GLOBALS[name] for name in self.names & set(_GLOBALS)}

    def _run(self, row: Mapping[str, Any], extra: dict[str, Any]) -> tuple[str, jinja2.runtime.Context]:
        template, functions = self._compiled
        if "origin" in self.names and hasattr(row, "origin"):
            functions = functions | {"origin": row.origin}
        variables: Any = {**functions, **row, **extra} if functions or extra else row
        context = _JINJA.context_class(_JINJA, variables, None, template.blocks)
        try:
            return "".join(template.root_render_func(context)), context
        except jinja2.UndefinedError as error:
            raise Fail("missing_column", str(error)) from None

    @classmethod
    def _validate(cls, value: Any, info: ValidationInfo) -> Self:
        if isinstance(value, dict) and list(value) == ["file"]:
            try:
                value = (base_folder(info, value["file"]) / value["file"]).read_text("utf-8-sig")
            except OSError as error:
                raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None
        if isinstance(value, bool | int | float) and issubclass(cls, Expression):
            value = json.dumps(value)
        if not isinstance(value, str | Template):
            raise ValueError("give text (in quotes if it starts with `{{`), or `{file: PATH}`")
        template = cls(value if isinstance(value, str) else value.source)
        try:
            template._compiled  # noqa: B018
        except jinja2.TemplateSyntaxError as error:
            raise ValueError(f"{error.message} (line {error.lineno} of the template)") from None
        return template

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate, serialization=core_schema.plain_serializer_function_ser_schema(lambda value: value.source)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        file = {"type": "object", "properties": {"file": {"type": "string"}}, "required": ["file"]}
        return {"anyOf": [{"type": "string"}, file], "x-kind": cls.__name__.lower()}


class Prompt(Template):
    """Text with `{{ column }}` in it.

    >>> Prompt("Solve: {{ question }}")({"question": "{{ 1 + 1 }}"})
    'Solve: {{ 1 + 1 }}'
    """

    def __call__(self, row: Mapping[str, Any] | None = None, /, **extra: Any) -> str:
        return self._run(row or {}, extra)[0]


class Expression(Template):
    """A value computed from a row.

    >>> Expression("text | length < 4")({"text": "abc"})
    True
    """

    def parse(self) -> nodes.Template:
        if self.source.lstrip().startswith("{{"):
            raise jinja2.TemplateSyntaxError("write an expression without `{{ }}`", 1)
        parser = Parser(_JINJA, self.source, state="variable")
        assignment = nodes.Assign(nodes.Name("_result", "store"), parser.parse_expression(), lineno=1)
        if not parser.stream.eos:
            raise jinja2.TemplateSyntaxError(f"unexpected `{parser.stream.current.value}`", 1)
        tree = nodes.Template([assignment], lineno=1)
        tree.set_environment(_JINJA)
        return tree

    def __call__(self, row: Mapping[str, Any], /, **extra: Any) -> Any:
        try:
            return _defined(self._run(row, extra)[1].vars["_result"])
        except jinja2.UndefinedError as error:
            raise Fail("missing_column", str(error)) from None


def bundled(file: str, *gives: str, description: str = "") -> Any:
    """The default for a `Prompt` option: a file in the calling package's `prompts` folder.

    `gives` names the variables that the operator passes; any other name in the prompt must be a column.
    """
    caller = Path(sys._getframe(1).f_globals["__file__"]).resolve()

    def read() -> str:
        return next(p for folder in caller.parents if (p := folder / "prompts" / file).exists()).read_text("utf-8")

    offered = f" It may use the row's columns and {', '.join(f'`{name}`' for name in gives)}." if gives else ""
    return Field(
        default_factory=read,
        description=(description or "The prompt template.") + offered,
        json_schema_extra={"x-file": file, "x-gives": list(gives)},
    )

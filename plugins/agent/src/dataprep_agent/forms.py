"""The form in which a model sets an operator's options. It has no field for a path, an endpoint or a key."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from dataprep import Operator, Role, option_roles, to_json
from dataprep.shapes import Schema, one_of, record

_PLACES = "path|file|folder|dir|url|uri|host|endpoint|server|database|dsn|repo|checkpoint|tokenizer|classifier|base"
_POWERS = "key|secret|password|env|header|command|argument|module|function|engine|revision|device|dtype|model|embedder"
_WITHHELD = re.compile(rf"(^|_)({_PLACES}|{_POWERS}|unsafe|trust|network|remote|sandbox|token$)(s?$|s?_)")
_TUNING = re.compile(r"seed|timeout|temperature|batch_\w+|\w+_mb")
_ADDRESS = re.compile(r"\w+://\w\S*|(~|\.\.?)?/[\w.-]+(/\S*)?")
_BOUNDS = ("type", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "minItems", "maxItems")
COLUMN_NAME = {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]{0,39}$"}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for element in value.values() if isinstance(value, dict) else value:
            yield from _strings(element)


class Form:
    """`columns` are those that the step may read, and `files` the names that the user gave to side files."""

    def __init__(
        self, cls: type[Operator], columns: list[str], files: Collection[str] = (), without: Collection[str] = ()
    ) -> None:
        self._columns, self._files, self._without = columns, list(files), without
        self._whole = cls.model_json_schema()
        self._options: dict[str, Schema] = self._whole.get("properties", {})
        self.roles = {key: role for _, key, role in option_roles(cls)}

    def _branches(self, schema: Schema) -> list[Schema]:
        if "$ref" in schema:
            return self._branches(self._whole["$defs"][schema["$ref"].rpartition("/")[2]])
        parts = schema.get("anyOf") or schema.get("oneOf")
        return [b for part in parts for b in self._branches(part)] if parts and "x-kind" not in schema else [schema]

    def _is_place(self, schema: Schema) -> bool:
        return any(
            branch.get("x-kind") == "input"
            or "path" in branch.get("format", "")
            or "path" in branch.get("properties", ())
            for branch in self._branches(schema)
        )

    @cached_property
    def places(self) -> list[str]:
        """The options that name a file or a database."""
        return [name for name, schema in self._options.items() if self._is_place(schema)]

    @cached_property
    def required(self) -> list[str]:
        return list(self._whole.get("required", ()))

    @cached_property
    def supplied(self) -> list[str]:
        """The options for which a model can only pick one of the user's side files."""
        wanted = (n for n in self._options if n in self.places or (n in self.required and not self._own(n)))
        # A bare path, unlike a side file, may be one that the step writes to.
        return [n for n in wanted if self.roles[n] or not any("format" in b for b in self._branches(self._options[n]))]

    def _own(self, name: str) -> Schema | None:
        """The field of an option that the model fills in itself."""
        schema, role = self._options[name], self.roles[name]
        if role in (Role.READS, Role.READS_TEXT):
            return self._fitted(schema, one_of(self._columns)) if self._columns else None
        if role in (Role.WRITES, Role.REWRITES):
            return self._fitted(schema, COLUMN_NAME)
        if name == "max_tokens" and Role.MODEL in self.roles.values():
            return None
        if role or "x-file" in schema or _WITHHELD.search(name) or _TUNING.fullmatch(name):
            return None
        return {"type": "object"} if name == "schema" and schema.get("default") is None else self._fitted(schema)

    def _fitted(self, schema: Schema, text: Schema | None = None, depth: int = 0) -> Schema | None:
        """The schema with only what is plainly a value, a template or a column left in it."""
        kept = [fitted for branch in self._branches(schema) if (fitted := self._branch(branch, text, depth))]
        if text and not depth and schema.get("default") and {"type": "null"} in self._branches(schema):
            kept.append({"type": "null"})
        return {"anyOf": kept} if kept[1:] else next(iter(kept), None)

    def _branch(self, schema: Schema, text: Schema | None, depth: int) -> Schema | None:
        kind, bounds = schema.get("type"), {key: schema[key] for key in _BOUNDS if key in schema}
        if schema.get("x-kind") in ("prompt", "expression"):
            return {"type": "string"}
        if not bounds or kind == "null" or "format" in schema or depth > 3:
            return None
        if kind == "array":
            item = self._fitted(schema.get("items") or next(iter(schema.get("prefixItems", ())), {}), text, depth + 1)
            return item and {"minItems": 1, "maxItems": 20} | bounds | {"items": item}
        if kind == "object" and "properties" in schema:
            allowed = {name: part for name, part in schema["properties"].items() if not _WITHHELD.search(name)}
            fields = {name: f for name, part in allowed.items() if (f := self._fitted(part, None, depth + 1))}
            required = schema.get("required", [])
            return record(fields) | {"required": required} if fields and fields.keys() >= set(required) else None
        if kind == "object":
            values = schema.get("additionalProperties")
            value = self._fitted(values, None, depth + 1) if isinstance(values, dict) else None
            keys = [key for branch in self._branches(schema.get("propertyNames", {})) for key in branch.get("enum", ())]
            if value and keys:
                return record(dict.fromkeys(keys, value)) | {"required": []}
            return value and {"type": "object", "additionalProperties": value}
        return text if kind == "string" and text and "enum" not in schema else bounds

    @cached_property
    def fields(self) -> dict[str, Schema]:
        own = {name: self._own(name) for name in self._options if name not in self.supplied}
        picked = dict.fromkeys(self.supplied if self._files else (), one_of(self._files))
        unused = {f"{name}_column" for name in self.supplied if name not in picked}.union(self._without)
        order = sorted((name for name in self._options if name not in unused), key=lambda name: name == "mark")
        return {name: field for name in order if (field := (own | picked).get(name))}

    @property
    def lacking(self) -> list[str]:
        """Required options that cannot be filled until the user gives a side file."""
        return [name for name in self.required if name not in self.fields]

    @cached_property
    def schema(self) -> Schema:
        def must_choose(name: str) -> bool:
            default = self._options[name].get("default")
            reads = self.roles[name] in (Role.READS, Role.READS_TEXT)
            return name in self.required or (reads and isinstance(default, str) and default not in self._columns)

        return record(self.fields) | {"required": list(filter(must_choose, self.fields))}

    def guide(self) -> list[str]:
        """A line for each field. Some servers ignore a schema, so the prompt says it all."""
        lines = []
        for name, field in self.fields.items():
            option, role = self._options[name], self.roles[name]
            if name in self.supplied:
                kind = f"one of {', '.join(self._files)}"
            elif role:
                kind = "an existing column" if role in (Role.READS, Role.READS_TEXT) else "a name for a new column"
            else:
                kinds = [b["x-kind"] for b in self._branches(option) if "x-kind" in b]
                kind = f"a Jinja {kinds[0]}" if kinds else _sketch(field)
            default = "optional" if option.get("default") is None else f"default {to_json(option['default'])[:60]}"
            default = "required" if name in self.schema["required"] else default
            lines.append(f"{name} ({kind}; {default}): {option.get('description', '')}")
        return lines

    def options(self, answer: dict[str, Any], files: Mapping[str, str]) -> dict[str, Any]:
        """A filled form as a step's options. Raises `ValueError` if it slips an address into a plain text."""
        # A weak model writes "null" for an option that it should leave out.
        answer = {name: value for name, value in answer.items() if value != "null" or name in self.required}
        for name, value in answer.items():
            is_plain = not self.roles[name] and "x-kind" not in to_json(self._options[name])
            if is_plain and any(map(_ADDRESS.fullmatch, _strings(value))):
                raise ValueError(f"`{name}` may not hold a path or a URL")
        return {
            name: files[value] if name in self.supplied else value
            for name, value in answer.items()
            if name in self.supplied or "default" not in self._options[name] or value != self._options[name]["default"]
        }


def _sketch(field: Schema) -> str:
    """What a value looks like. Shown the schema itself, a weak model copies it.

    >>> _sketch({"type": "array", "items": {"enum": ["a", "b"]}})
    '["a" or "b", …]'
    """
    if "anyOf" in field:
        return " or ".join(map(_sketch, field["anyOf"]))
    if choices := field.get("enum") or ([field["const"]] if "const" in field else None):
        return " or ".join(map(to_json, choices))
    if "items" in field:
        return f"[{_sketch(field['items'])}, …]"
    if "properties" in field:
        return "{" + ", ".join(f'"{name}": {_sketch(part)}' for name, part in field["properties"].items()) + "}"
    return (
        f"{{NAME: {_sketch(field['additionalProperties'])}}}" if "additionalProperties" in field else str(field["type"])
    )

"""The base of everything a spec configures, and the field types that tell the engine what an option means."""

from __future__ import annotations

import os
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_args

import platformdirs
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationInfo

Location = tuple[str | int, ...]


class Options(BaseModel):
    """Strict, immutable options. Keep derived state in a `functools.cached_property`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        validate_default=True,
        populate_by_name=True,
        protected_namespaces=(),
    )

    def __getstate__(self) -> dict[Any, Any]:
        # A worker gets the options alone, and rebuilds connections, indexes and the like for itself.
        fields = {name: self.__dict__[name] for name in type(self).model_fields}
        return super().__getstate__() | {"__dict__": fields}


class Role(Enum):
    """What an option's value names."""

    READS = "a column to read"
    READS_TEXT = "a text column to read"
    WRITES = "a new column"
    REWRITES = "a column that may exist already"
    MODEL = "a chat model"
    EMBEDDER = "an embedding model"
    SIDE_FILE = "a file or folder whose content changes the result"


def base_folder(info: ValidationInfo, path: object) -> Path:
    """Where a relative path starts: at its spec, or at the working directory if it was on the command line."""
    context = info.context or {}
    return Path() if str(Path(str(path))) in context.get("typed", ()) else Path(context.get("base", "."))


def _from_spec(path: Path, info: ValidationInfo) -> Path:
    return Path(os.path.abspath(base_folder(info, path) / path.expanduser()))


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def _folder_or_name(model: str, info: ValidationInfo) -> str:
    folder = base_folder(info, model) / Path(model).expanduser()
    if any(folder.glob("*.json")):
        return str(folder.resolve())
    if model.startswith((".", "/", "~", "-")):
        raise ValueError(f"{folder} is not a model's folder")
    return model


_Name = Annotated[str, StringConstraints(min_length=1)]
Reads = Annotated[_Name, Role.READS]
ReadsText = Annotated[_Name, Role.READS_TEXT]
Writes = Annotated[_Name, Role.WRITES]
Rewrites = Annotated[_Name, Role.REWRITES]
ModelName = Annotated[_Name, Role.MODEL]
EmbedderName = Annotated[_Name, Role.EMBEDDER]
SpecPath = Annotated[Path, AfterValidator(_from_spec)]
SideFile = Annotated[SpecPath, AfterValidator(_existing), Role.SIDE_FILE]
Checkpoint = Annotated[_Name, AfterValidator(_folder_or_name)]
"""A model's name on the Hugging Face Hub, or its folder."""


def _roles_in(annotation: Any) -> Iterator[Role]:
    if isinstance(annotation, Role):
        yield annotation
    for argument in get_args(annotation):
        yield from _roles_in(argument)


@cache
def option_roles(cls: type[BaseModel]) -> list[tuple[str, str, Role | None]]:
    return [
        (name, field.alias or name, next((r for a in (*field.metadata, field.annotation) for r in _roles_in(a)), None))
        for name, field in cls.model_fields.items()
    ]


def leaves(value: Any, at: Location = (), role: Role | None = None) -> Iterator[tuple[Location, Role | None, Any]]:
    """Every single value in a tree of options, with its place and its role."""
    if isinstance(value, Options):
        for name, key, field_role in option_roles(type(value)):
            yield from leaves(getattr(value, name), (*at, key), field_role)
    elif isinstance(value, dict | list | tuple):
        for index, element in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(element, (*at, index), role)
    elif value is not None:
        yield at, role, value


def cache_folder() -> Path:
    """Where every cache lives. `DATAPREP_CACHE_DIR` moves it."""
    return Path(os.environ.get("DATAPREP_CACHE_DIR") or platformdirs.user_cache_dir("dataprep")).expanduser().absolute()

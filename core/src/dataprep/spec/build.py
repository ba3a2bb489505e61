"""From a spec's data to a plan, finding every mistake before anything runs."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter

from dataprep import files
from dataprep.engine.step import Step
from dataprep.errors import Problem, SpecError, suggest
from dataprep.models.backend import Backend
from dataprep.operators import Operator, Regroup
from dataprep.options import Role
from dataprep.plugins import Plugins
from dataprep.rows import digest
from dataprep.sources import Input, Source
from dataprep.spec import document as documents
from dataprep.spec import flow, targets
from dataprep.spec.document import Document
from dataprep.spec.fields import OutputKeys, Settings, StepKeys
from dataprep.spec.plan import Output, Plan
from dataprep.spec.problems import Place, Problems

M = TypeVar("M", bound=BaseModel)
SECTIONS = ("models", "input", "steps", "output")
RESERVED_IDS = ("input", "output")


def build(document: Document, plugins: Plugins, run_dir: Path | None = None, *, load_plugins: bool = False) -> Plan:
    """Raises `SpecError` with every problem found."""
    return _Builder(document, plugins, load_plugins).plan(run_dir)


class _Builder:
    def __init__(self, document: Document, plugins: Plugins, load_plugins: bool) -> None:
        self.load_plugins = load_plugins
        self.plugin_files: dict[Path, bool] = {}
        self.document, self.plugins, self.problems = document, plugins, Problems()
        self.declared: dict[str, tuple[Any, Place]] = {}
        self.models: dict[str, Backend] = {}
        self.ids = Counter(RESERVED_IDS)
        self.input: Source | None = None

    def context(self, document: Document, **more: Any) -> dict[str, Any]:
        """What validators get. With `input`, a side input can default to the run's own."""
        typed = self.document.typed
        return {"base": document.base, "typed": typed, "plugins": self.plugins, "input": self.input, **more}

    def validated(self, cls: type[M], data: Any, place: Place, *also: type[BaseModel]) -> M | None:
        with self.problems.of(place, cls, *also):
            return cls.model_validate(data, context=self.context(place.document))
        return None

    def plan(self, run_dir: Path | None) -> Plan:
        document, data = self.document, self.document.data
        top = Place(document, (), "the spec")
        known = (*Settings.model_fields, *SECTIONS)
        for key in (key for key in data if key not in known):
            self.problems.append(top.problem(f"has no key `{key}`.", suggest(str(key), known), at=(key,), key=True))
        settings = self.validated(Settings, {k: v for k, v in data.items() if k in Settings.model_fields}, top)
        settings = settings or Settings()
        name = settings.name or Path(document.file or "spec").stem

        entries = list(self.entries(document, ()))
        outputs = [(self.output(raw, place), place) for raw, place in self.listed("output", [{}])]
        paths = [output.path for output, _ in outputs if output and output.path]
        source = self.input = self.source([*paths, os.path.abspath(run_dir or "runs")])
        steps = [(self.step(raw, place), place) for raw, place in entries]
        built = [step for step, _ in steps if step]
        _number_repeats(built)
        for model in self.declared:
            self.backend(model, used=False)
        self.check_models(settings, steps)
        if source:
            columns, mix = self.check_columns(source, steps, outputs), self.mix(source)
            self.problems += targets.problems(document, source, built, outputs)
        if self.problems or not source:
            raise SpecError(*sorted(dict.fromkeys(self.problems), key=lambda p: (p.file, p.line, p.column)))
        ready = [output for output, _ in outputs if output]
        return Plan(name, settings, source, mix, built, ready, self.models, self.plugins, columns)

    def listed(self, section: str, default: list[Any]) -> list[tuple[Any, Place]]:
        value, place = self.document.data.get(section), Place(self.document, (section,), f"`{section}`")
        if isinstance(value, list) and value:
            return [(element, place / number) for number, element in enumerate(value)]
        return [(element, place) for element in ([value] if value else default)]

    def entries(self, document: Document, including: tuple[Path, ...]) -> Iterator[tuple[Any, Place]]:
        """Each step, with included specs spliced in. Their models serve where the including spec has none."""
        models, steps = document.data.get("models") or {}, document.data.get("steps") or []
        top = Place(document, (), "")
        if not isinstance(models, dict) or not isinstance(steps, list):
            wrong = "steps" if isinstance(models, dict) else "models"
            self.problems.append(top.problem("`steps` is a list, and `models` a mapping of names.", at=(wrong,)))
            return
        self.local_plugins(document)
        for name, raw in models.items():
            self.declared.setdefault(name, (raw, Place(document, ("models", name), f"model `{name}`")))
        for number, raw in enumerate(steps):
            place = Place(document, ("steps", number), f"step {number + 1}")
            if not (isinstance(raw, dict) and list(raw) == ["include"]):
                yield raw, place
                continue
            with self.problems.of(place):
                path = document.base / str(raw["include"])
                if path.resolve() in including:
                    raise ValueError(f"{path} includes itself")
                yield from self.entries(documents.read(path), (*including, path.resolve()))

    def local_plugins(self, document: Document) -> None:
        names = document.data.get("plugins")
        for number, name in enumerate(names if isinstance(names, list) else ()):
            path, place = (document.base / str(name)).resolve(), Place(document, ("plugins", number), f"`{name}`")
            if path in self.plugin_files or not path.is_file():
                continue
            self.plugin_files[path] = False
            if not self.load_plugins:
                hint = "Read it, then validate with --load-plugins. `run` loads it."
                self.problems.append(place.problem("is code, and was not loaded, so its steps are unchecked.", hint))
                continue
            with self.problems.of(place):
                self.plugins.add_file(path)
                self.plugin_files[path] = True

    def step(self, raw: Any, place: Place) -> Step | None:
        if isinstance(raw, Operator):
            name = self.plugins.name_of(type(raw))
            return self.bind(Step(self.new_id(None, name, place), name, raw.specialised()), place)
        name, options = next(iter(raw.items())) if isinstance(raw, dict) and len(raw) == 1 else (raw, None)
        if not isinstance(name, str) or not isinstance(options, dict | None):
            hint = "Write `- operator: {option: value}`; in block style, indent the options below the operator's name."
            self.problems.append(place.problem("is not one operator with a mapping of options.", hint))
            return None
        options, place = options or {}, place / name
        step_id = self.new_id(options.get("id"), name, place)
        place = Place(place.document, place.at, f"step `{step_id}`")
        keys = self.validated(StepKeys, {k: v for k, v in options.items() if k in StepKeys.model_fields}, place)
        step = self.operator(step_id, name, {k: v for k, v in options.items() if k not in StepKeys.model_fields}, place)
        if step and keys:
            step.when, step.overwrite = keys.when, keys.overwrite
            if step.when and isinstance(step.operator, Regroup):
                self.problems.append(place.problem("rearranges every row, so it takes no `when`.", at=("when",)))
        return step

    def operator(self, step_id: str, name: str, options: dict[str, Any], place: Place) -> Step | None:
        if any(name.startswith(f"{path.stem}.") and not loaded for path, loaded in self.plugin_files.items()):
            return None
        with self.problems.of(place):
            cls: type[Operator] = self.plugins.find("operator", name)
            if operator := self.validated(cls, options, place, StepKeys):
                return self.bind(Step(step_id, name, operator.specialised()), place)
        return None

    def new_id(self, given: Any, name: str, place: Place) -> str:
        step_id = str(given or name)
        if given and step_id in self.ids:
            self.problems.append(place.problem(f"repeats the id `{step_id}`.", "Choose another.", at=("id",)))
        self.ids[step_id] += 1
        return step_id if given or self.ids[step_id] == 1 else self.new_id(None, f"{name}_{self.ids[step_id]}", place)

    def bind(self, step: Step, place: Place) -> Step:
        """Find the step's models, and check what it needs from outside."""
        defaults = step.operator.default_models
        for role, bound in ((Role.MODEL, step.chat_models), (Role.EMBEDDER, step.embedders)):
            for at, name in step.operator.named(role).items():
                key = name
                if name in defaults and name not in self.declared:
                    if step.operator.may_skip_embedder and defaults[name]["backend"] not in self.plugins.names:
                        continue
                    key = f"{name}:{defaults[name]['model']}"
                    self.declared.setdefault(key, (dict(defaults[name]), place))
                if key not in self.declared:
                    hint = suggest(name, self.declared) if self.declared else _MODEL_HINT.format(name=name)
                    self.problems.append(place.problem(f"uses the model `{name}`, which `models` lacks.", hint, at=at))
                elif self.backend(key, used=True):
                    bound[name] = key
        with self.problems.of(place):
            step.operator.preflight()
        return step

    def backend(self, name: str, *, used: bool) -> Backend | None:
        raw, place = self.declared[name]
        backend = self.models.get(name) or (raw if isinstance(raw, Backend) else None)
        if not backend and not isinstance(raw, dict):
            self.problems.append(place.problem("is not a mapping of options.", _MODEL_HINT.format(name=name)))
        elif not backend:
            with self.problems.of(place / "backend"):
                cls = self.plugins.find("backend", str(raw.get("backend", "openai")))
                backend = self.validated(cls, {key: value for key, value in raw.items() if key != "backend"}, place)
        if backend and used and name not in self.models:
            self.models[name] = backend
            with self.problems.of(place / "api_key_env"):
                backend.preflight()
        return backend

    def check_models(self, settings: Settings, steps: list[tuple[Step | None, Place]]) -> None:
        """Refuse a budget that cannot be enforced, and a step whose models would fight over a GPU."""
        budget = settings.budget
        for step, place in ((step, place) for step, place in steps if step):
            devices = [device for name in step.models for device in self.models[name].devices()]
            if len(set(devices)) < len(devices):
                self.problems.append(place.problem("uses two models on one GPU.", "Give each its own `gpus`."))
            for given, name in (*step.chat_models.items(), *step.embedders.items()) if budget else ():
                backend, declared, chats = self.models[name], self.declared[name][1], given in step.chat_models
                if chats and not (backend.max_tokens or getattr(step.operator, "max_tokens", None)):
                    self.problems.append(declared.problem("needs `max_tokens`, or `budget` cannot be enforced."))
                # An operator's own default model runs on this machine, for nothing.
                priced = backend.price and (not chats or "output" in backend.price.model_fields_set)
                if budget and budget.usd is not None and not priced and given == name:
                    hint = "Add `price: {input: 0.15, output: 0.6}` (US dollars per million tokens), or cap `tokens`."
                    self.problems.append(declared.problem("needs a `price`, or `budget.usd` cannot be enforced.", hint))

    def output(self, raw: Any, place: Place) -> Output | None:
        keys = self.validated(OutputKeys, {"path": str(raw)} if isinstance(raw, str | Path) else raw, place)
        if not keys:
            return None
        base = Path() if keys.path and str(Path(keys.path)) in self.document.typed else place.document.base
        path = keys.path and files.absolute(keys.path, base)
        with self.problems.of(place):
            cls = self.plugins.format_named(keys.format or "jsonl") if keys.format or not path else None
            cls = (
                cls
                or self.plugins.format_of_url(path or "")
                or self.plugins.format_of_suffix(files.suffixes(path or "")[0])
            )
            if not cls or not cls.writable():
                raise ValueError("cannot tell how to write it. End the path in .jsonl, .json, .csv or .parquet.")
            kind = self.validated(cls, keys.model_extra, place, OutputKeys)
            export = {"trainer": keys.export} if isinstance(keys.export, str) else keys.export
            condition = self.operator("output", "filter", {"where": keys.where}, place) if keys.where else None
            shaping = [
                export is not None and self.operator("output", "export", export, place / "export"),
                keys.columns is not None and self.operator("output", "select", {"columns": keys.columns}, place),
            ]
            if kind and kind.prefixes and (keys.shard_rows or not path):
                raise ValueError(f"the format `{kind.format_name}` needs a `path`, and takes no `shard_rows`.")
            if kind and path:
                kind.check_target(path)
            if kind:
                return Output(path, kind, condition, [step for step in shaping if step], keys.shard_rows)
        return None

    def source(self, ignore: list[str]) -> Source | None:
        raw = self.document.data.get("input")
        if raw is None:
            return Source.of_rows([{}])
        if isinstance(raw, Source):
            return raw
        context, before = self.context(self.document, ignore=ignore), len(self.problems)
        adapter, entries = TypeAdapter(Source), self.listed("input", [])
        for entry, place in entries if len(entries) > 1 else ():
            with self.problems.of(place, Input):
                adapter.validate_python(entry, context=context)
        if len(self.problems) == before:
            with self.problems.of(Place(self.document, ("input",), "`input`"), Input):
                return adapter.validate_python(raw, context=context)
        return None

    def mix(self, source: Source) -> Step | None:
        shares = {
            i.name: i.entry.model_dump(include={"rows", "tokens", "weight"}, exclude_none=True) for i in source.inputs
        }
        place = Place(self.document, ("input",), "`input`")
        return self.operator("input.mix", "mix", {"inputs": shares}, place) if any(shares.values()) else None

    def check_columns(
        self, source: Source, steps: list[tuple[Step | None, Place]], outputs: list[tuple[Output | None, Place]]
    ) -> list[str] | None:
        everything = [step for step, _ in steps if step] + [s for output, _ in outputs if output for s in output.steps]
        found: list[Problem] = []
        with self.problems.of(Place(self.document, ("input",), "`input`")):
            for most_bytes in (flow.QUICK_BYTES, flow.DEEP_BYTES):
                columns, found = flow.input_columns(source, everything, most_bytes), []
                known = columns.types is not None
                for step, place in steps:
                    if step:
                        columns = columns.through(
                            step, Place(place.document, (*place.at, step.name), f"step `{step.id}`"), found
                        )
                    else:
                        columns = flow.Columns(None)
                for output, place in outputs:
                    after = columns
                    for step in output.steps if output else ():
                        after = after.through(step, place, found)
                if known and not found:
                    break
            self.problems += found
            return None if columns.types is None else list(columns.types)
        return None


_MODEL_HINT = "Add `models: {{{name}: {{backend: openai, model: NAME, base_url: URL}}}}`."


def _number_repeats(steps: list[Step]) -> None:
    """Steps that differ only in the columns they write would otherwise get each other's samples."""
    seen: Counter[str] = Counter()
    for step in (step for step in steps if step.seeded):
        written = {str(at[0]) for at in step.operator.named(Role.WRITES, Role.REWRITES)}
        asks = digest((step.name, step.operator.model_dump(mode="json", exclude=written)))
        step.repeat = seen[asks]
        seen[asks] += 1

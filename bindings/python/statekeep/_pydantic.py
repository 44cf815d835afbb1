"""pydantic's models. It is imported only once the app has shown one."""

import functools
import math
import sys
from collections.abc import Mapping
from typing import Any

from ._errors import usage
from ._json import data
from ._misfit import MISSING, Keys, Loader, Misfit, Misfits, value_at


def is_pydantic(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "__pydantic_validator__")


def is_constraint(metadata: object) -> bool:
    """Whether this part of an `Annotated` type is for pydantic, as `Field(gt=0)` is."""
    package = type(metadata).__module__.partition(".")[0]
    return package in ("pydantic", "annotated_types") and "pydantic" in sys.modules


@functools.lru_cache(maxsize=256)
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def loader(kind: type) -> Loader:
    from pydantic import TypeAdapter, ValidationError

    adapter: Any = TypeAdapter(kind)
    _check_aliases(adapter.core_schema, kind)

    def load(value: Any, keys: Keys) -> Any:
        try:
            # As JSON, since a strict model takes a date from a string only there.
            return adapter.validate_json(data(value))
        except ValidationError as refusal:
            found = (Misfit(keys + _place(value, it), it["msg"]) for it in refusal.errors())
            raise Misfits(*found) from None

    return load


def _place(value: object, fault: Mapping[str, Any]) -> Keys:
    """A location also names the variants of unions, which are no keys."""
    keys: Keys = ()
    steps = [str(step) for step in fault["loc"]]
    for step in steps:
        if value_at(value, (*keys, step)) is not MISSING:
            keys += (step,)
    is_absent = fault["type"] == "missing" and steps
    return (*keys, steps[-1]) if is_absent else keys


def _check_aliases(schema: object, kind: type, by_name: bool = False) -> None:
    """A field that is written under one key and read from another would lose every write."""
    if isinstance(schema, list):
        for each in schema:
            _check_aliases(each, kind, by_name)
    if not isinstance(schema, dict):
        return
    if schema.get("type") in ("model", "dataclass"):
        config = schema.get("config", {})
        by_name = config.get("validate_by_name", config.get("populate_by_name", False))
    fields = (
        schema.get("fields") if schema.get("type") in ("model-fields", "dataclass-args") else {}
    )
    named = (
        fields.items() if isinstance(fields, dict) else [(it["name"], it) for it in fields or ()]
    )
    for name, field in named:
        written, read = field.get("serialization_alias", name), field.get("validation_alias", name)
        spellings = [read, *read] if isinstance(read, list) else [[read]]
        if [written] not in spellings and not (by_name and written == name):
            message = f"{kind.__name__} writes {name} as {written!r}, and would not read that back"
            raise usage(message, "give the field one alias, as with Field(alias=…)")
    for key, each in schema.items():
        if key not in ("default", "metadata"):
            _check_aliases(each, kind, by_name)


def dump(instance: Any) -> Any:
    adapter = _adapter(instance.__class__)
    options = {"by_alias": True, "round_trip": True, "warnings": False}
    try:
        shown = adapter.dump_python(instance, mode="json", **options)
    except ValueError as cause:
        message = f"this {type(instance).__name__} cannot be written as JSON"
        raise usage(message, "give its fields types that pydantic can serialize") from cause
    return _unmasked(shown, adapter.dump_python(instance, **options))


def _unmasked(shown: Any, real: Any) -> Any:
    """As JSON, pydantic gives asterisks for a `SecretStr` and `null` for `nan`."""
    if hasattr(real, "get_secret_value"):
        if shown != str(real):
            return shown
        from pydantic_core import to_jsonable_python

        return to_jsonable_python(real.get_secret_value())
    if shown is None and isinstance(real, float) and not math.isfinite(real):
        return real
    if isinstance(shown, dict) and isinstance(real, dict) and len(shown) == len(real):
        pairs = zip(shown.items(), real.values(), strict=True)
        return {key: _unmasked(each, real.get(key, other)) for (key, each), other in pairs}
    if isinstance(shown, list) and isinstance(real, (list, tuple)) and len(shown) == len(real):
        return list(map(_unmasked, shown, real))
    if isinstance(real, (set, frozenset)) and any(hasattr(it, "get_secret_value") for it in real):
        return [_unmasked(str(each), each) for each in real]
    return shown


def member(instance: Any, key: str) -> Any:
    """The attribute that is stored under `key`, or `MISSING`."""
    fields = type(instance).__pydantic_fields__
    for name, field in fields.items():
        if (field.serialization_alias or name) == key:
            return getattr(instance, name)
    if key in fields:
        # A value that was set there would be stored, and never read.
        message = f"{type(instance).__name__} stores {key} as {fields[key].serialization_alias!r}"
        raise usage(message, "a path names the keys of the file, so use that one")
    return (getattr(instance, "model_extra", None) or {}).get(key, MISSING)

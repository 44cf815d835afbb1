"""Running the app's own functions, which must finish before they return."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import usage
from ._json import data, parse

Responder = Callable[[str], str]
"""Answers a question of the bridge, given the JSON that came with it."""

Editor = Callable[[str], tuple[Any, Callable[[Any], str]]]
"""Gives the value for a block to alter, and what makes the text to store from it afterwards."""

_SYNCHRONOUS = "await before the call or after it"


def check_callback(callback: object, name: str = "the callback") -> None:
    if not callable(callback):
        raise usage(f"{name} must be a function")
    if inspect.iscoroutinefunction(callback) or inspect.isgeneratorfunction(callback):
        raise usage(f"{name} must be synchronous, and no generator", _SYNCHRONOUS)


def call_now(callback: Callable[[Any], object], value: object) -> object:
    result = callback(value)
    if inspect.isawaitable(result):
        if inspect.iscoroutine(result):
            result.close()
        raise usage("the callback must be synchronous, and not return an awaitable", _SYNCHRONOUS)
    return result


def editable(json: str) -> tuple[Any, Callable[[Any], str]]:
    value = parse(json)
    if not isinstance(value, (dict, list)):
        raise usage("only an object or an array can be edited in place", "use update or put")
    return value, data


def updater(change: Callable[[Any], object], run: Callable[..., str] | None = None) -> Responder:
    check_callback(change)
    return lambda json: (run or changed)(json, change)


def changed(json: str, change: Callable[[Any], object]) -> str:
    """The JSON after `change` has altered it in place, or has returned a replacement.

    A lambda often returns something by accident, such as the result of `pop` or `setdefault`.
    """
    value = parse(json)
    result = call_now(change, value)
    if not _is_replacement(result, value):
        return data(value)
    if isinstance(value, (dict, list)) and data(value) != data(parse(json)):
        message = "the callback both changed the value and returned another"
        raise usage(message, "return nothing, or use edit()")
    if value and result == {}:
        # As `lambda value: value.pop("key", {})` does when there is no such key.
        message = "the callback returned an empty dict in place of the value"
        raise usage(message, "return nothing; to empty the value, call its clear()")
    return data(result)


def _is_replacement(result: object, value: object) -> bool:
    if not isinstance(value, (dict, list)):
        return result is not None
    if not isinstance(result, (Mapping, list, tuple)) or _contains(value, result, set()):
        return False
    # With no file the value starts as {}, whatever it is going to be.
    return value == {} or isinstance(result, Mapping) == isinstance(value, dict)


def _contains(value: object, part: object, seen: set[int]) -> bool:
    if value is part:
        return True
    if not isinstance(value, (dict, list)) or id(value) in seen:
        return False
    seen.add(id(value))
    members = value.values() if isinstance(value, dict) else value
    return any(_contains(member, part, seen) for member in members)


def separate(manifest: Mapping[str, Any]) -> tuple[dict[str, Any], list[object], list[Responder]]:
    """The manifest as JSON can hold it, the places of its functions, and the functions."""
    places: list[object] = []
    functions: list[Responder] = []

    def take_validator(name: str, validate: Any) -> None:
        check_callback(validate, f"the validator of {name}")
        places.append({"name": name})
        functions.append(lambda json: data(call_now(validate, parse(json))))

    def take_migration(name: str, step: int, migrate: Any) -> object:
        if not callable(migrate):
            return migrate
        check_callback(migrate, f"a migration of {name}")
        places.append({"name": name, "step": step})
        functions.append(lambda json: _migrated(json, migrate))
        return "function"

    def without_functions(name: str, rules: object) -> object:
        if not isinstance(rules, Mapping):
            return rules
        plain = dict(rules)
        if (validate := plain.pop("validate", None)) is not None:
            take_validator(name, validate)
        if isinstance(steps := plain.get("migrations"), (list, tuple)):
            plain["migrations"] = [take_migration(name, *step) for step in enumerate(steps)]
        return plain

    plain = dict(manifest)
    for section in ("documents", "collections"):
        if isinstance(declared := plain.get(section), Mapping):
            plain[section] = {name: without_functions(name, it) for name, it in declared.items()}
    return plain, places, functions


def _migrated(json: str, migrate: Callable[[Any], object]) -> str:
    """As `changed`, except that a migration may alter the value and then return a copy."""
    value = parse(json)
    result = call_now(migrate, value)
    return data(result if _is_replacement(result, value) else value)

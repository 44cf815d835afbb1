"""Between JSON values and the instances of dataclasses, with the standard library's types."""

import collections.abc as abc
import dataclasses
import datetime
import decimal
import enum
import pathlib
import sys
import types
import typing
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _pydantic
from ._errors import usage
from ._misfit import MISSING, Keys, Loader, Misfit, Misfits

_MOMENTS = (datetime.date, datetime.time)
_TEXTS = (uuid.UUID, decimal.Decimal, pathlib.PurePath)
_LISTS: dict[object, type] = {
    **{it: it for it in (list, set, frozenset, tuple)},
    **{abc.Sequence: list, abc.MutableSequence: list, abc.Set: frozenset},
}


def dump(value: Any) -> Any:
    """What JSON can hold of `value`. All that it does not know is left for `data` to refuse."""
    if isinstance(value, enum.Enum):
        return dump(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if _pydantic.is_pydantic(type(value)):
        return _pydantic.dump(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {it.name: dump(getattr(value, it.name)) for it in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_key(key): dump(each) for key, each in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted(map(dump, value), key=repr)
    if isinstance(value, (list, tuple)):
        return list(map(dump, value))
    if isinstance(value, _MOMENTS):
        return value.isoformat()
    if isinstance(value, _TEXTS):
        return str(value)
    if "pydantic" in sys.modules and type(value).__module__.startswith("pydantic"):
        return _pydantic.dump(value)
    return value


def conditions(where: Any) -> Any:
    """As `dump`, for a filter. A time or a decimal is left for `data` to refuse: it has several
    spellings, and so would miss records in silence.
    """
    if isinstance(where, Mapping):
        return {path: conditions(each) for path, each in where.items()}
    if isinstance(where, (list, tuple)):
        return list(map(conditions, where))
    is_ambiguous = isinstance(where, (datetime.datetime, datetime.time, decimal.Decimal))
    return where if is_ambiguous else dump(where)


def _key(key: object) -> object:
    plain = dump(key)
    return str(plain) if type(plain) is int else plain


def member(instance: Any, key: str) -> Any:
    """What `instance` has where its JSON has `key`, or `MISSING`."""
    if getattr(instance, "__pydantic_root_model__", False):
        return member(instance.root, key)
    if _pydantic.is_pydantic(type(instance)):
        return _pydantic.member(instance, key)
    if dataclasses.is_dataclass(instance):
        is_field = any(it.name == key for it in dataclasses.fields(instance))
        return getattr(instance, key) if is_field else MISSING
    if isinstance(instance, Mapping):
        return next((each for name, each in instance.items() if _key(name) == key), MISSING)
    if isinstance(instance, (list, tuple)) and key.isdecimal() and int(key) < len(instance):
        return instance[int(key)]
    return MISSING


def loader(kind: Any, made: dict[object, Loader]) -> Loader:
    """`made` has the loaders of the classes met so far, which may refer to each other."""
    origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if kind in (Any, object) or isinstance(kind, typing.TypeVar):
        return lambda value, _: value
    if origin is typing.Annotated and any(map(_pydantic.is_constraint, arguments[1:])):
        return _pydantic.loader(kind)
    if origin is typing.Annotated or _is_qualifier(origin) or hasattr(kind, "__supertype__"):
        return loader(arguments[0] if arguments else getattr(kind, "__supertype__", Any), made)
    if origin is typing.Literal:
        return _choice(arguments)
    if origin in (typing.Union, types.UnionType):
        return _union([loader(each, made) for each in arguments])
    if origin is tuple and arguments and arguments[-1] is not ...:
        return _row([loader(each, made) for each in arguments])
    if origin in _LISTS:
        return _list(_LISTS[origin], loader(arguments[0] if arguments else Any, made))
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        key, value = (loader(each, made) for each in arguments or (str, Any))
        return _dict(_union([key, lambda text, keys: key(_integer(text), keys)]), value)
    if _pydantic.is_pydantic(kind):
        return _pydantic.loader(kind)
    # typing.is_typeddict misses the TypedDict of typing_extensions, which pydantic asks for.
    if dataclasses.is_dataclass(origin) or hasattr(origin, "__required_keys__"):
        return made.get(kind) or _record(kind, made)
    return _scalar(type(None) if kind is None else kind)


def _is_qualifier(origin: object) -> bool:
    """By name, since older Pythons take these from typing_extensions."""
    return getattr(origin, "_name", None) in ("Final", "Required", "NotRequired", "ReadOnly")


def _refuse(keys: Keys, expected: str) -> Misfits:
    return Misfits(Misfit(keys, f"expected {expected}"))


def _scalar(kind: Any) -> Loader:
    sources: tuple[type, ...] = (str,)
    make: Callable[[Any], object] = kind
    if kind in (type(None), bool, int, str):
        sources, make = (kind,), lambda value: value
    elif kind is float:
        sources = (int, float)
    elif kind is decimal.Decimal:
        sources, make = (str, int, float), lambda value: kind(str(value))
    elif isinstance(kind, type) and issubclass(kind, enum.Enum):
        sources = (str, int, float)
    elif isinstance(kind, type) and issubclass(kind, _MOMENTS):
        # Python 3.10 does not read the Z that JavaScript writes.
        make = lambda text: kind.fromisoformat(text.replace("Z", "+00:00"))  # noqa: E731
    elif not (isinstance(kind, type) and issubclass(kind, _TEXTS)):
        hint = (
            "use pydantic 2, or a dataclass of plain data, dates, UUIDs, enums, paths or decimals"
        )
        raise usage(f"{kind!r} is no model, nor a type that one can hold", hint)

    def load(value: Any, keys: Keys) -> Any:
        try:
            if type(value) in sources:
                return make(value)
        except (ValueError, ArithmeticError):
            pass
        raise _refuse(keys, kind.__name__.replace("NoneType", "None"))

    return load


def _integer(text: str) -> object:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _choice(choices: Iterable[object]) -> Loader:
    def load(value: Any, keys: Keys) -> Any:
        for choice in choices:
            if (plain := dump(choice)) == value and type(plain) is type(value):
                return choice
        raise _refuse(keys, "one of " + ", ".join(repr(dump(it)) for it in choices))

    return load


def _union(variants: list[Loader]) -> Loader:
    def load(value: Any, keys: Keys) -> Any:
        fitting, refusals = [], []
        for variant in variants:
            try:
                fitting.append(variant(value, keys))
            except Misfits as refusal:
                refusals.append(refusal)
        if not fitting:
            # The variant that got furthest is the one that was meant.
            raise max(refusals, key=lambda it: (len(it.found[0].keys), -len(it.found)))
        if len(fitting) > 1 and isinstance(value, dict):
            return max(fitting, key=lambda it: len(value.keys() & dump(it).keys()))
        return next((it for it in fitting if type(it) is type(value)), fitting[0])

    return load


def _all(parts: Iterable[tuple[Loader, object, Keys]]) -> list[Any]:
    loaded, found = [], list[Misfit]()
    for load, value, keys in parts:
        try:
            loaded.append(load(value, keys))
        except Misfits as refusal:
            found += refusal.found
    if found:
        raise Misfits(*found)
    return loaded


def _row(loaders: list[Loader]) -> Loader:
    def load(value: Any, keys: Keys) -> Any:
        if not isinstance(value, list) or len(value) != len(loaders):
            raise _refuse(keys, f"a list of {len(loaders)}")
        return tuple(_all((loaders[at], it, (*keys, str(at))) for at, it in enumerate(value)))

    return load


def _list(make: type, item: Loader) -> Loader:
    def load(value: Any, keys: Keys) -> Any:
        if not isinstance(value, list):
            raise _refuse(keys, "a list")
        return make(_all((item, it, (*keys, str(at))) for at, it in enumerate(value)))

    return load


def _dict(key: Loader, item: Loader) -> Loader:
    def load(value: Any, keys: Keys) -> Any:
        if not isinstance(value, dict):
            raise _refuse(keys, "an object")
        names = _all((key, name, (*keys, name)) for name in value)
        items = _all((item, it, (*keys, name)) for name, it in value.items())
        return dict(zip(names, items, strict=True))

    return load


def _bound(hint: Any, variables: Mapping[object, object]) -> Any:
    """A generic class's annotation, with the types that its variables stand for."""
    if isinstance(hint, typing.TypeVar):
        return variables.get(hint, hint)
    free = getattr(hint, "__parameters__", ()) if typing.get_origin(hint) else ()
    return hint[tuple(variables.get(it, it) for it in free)] if free else hint


def _record(named: Any, made: dict[object, Loader]) -> Loader:
    kind = typing.get_origin(named) or named
    variables = dict(zip(getattr(kind, "__parameters__", ()), typing.get_args(named), strict=False))
    loaders: dict[str, Loader] = {}
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    late = {it.name for it in fields if not it.init}
    optional = late | {
        it.name for it in fields if not it.default is it.default_factory is dataclasses.MISSING
    }

    def required(_: object, keys: Keys) -> None:
        raise _refuse(keys, "a value")

    def load(value: Any, keys: Keys) -> Any:
        if not isinstance(value, dict):
            raise _refuse(keys, "an object")
        names = [name for name in loaders if name in value or name not in optional]
        parts = (
            (loaders[it] if it in value else required, value.get(it), (*keys, it)) for it in names
        )
        given = dict(zip(names, _all(parts), strict=True))
        try:
            instance = kind(**{name: it for name, it in given.items() if name not in late})
        except (ValueError, AssertionError) as refusal:
            raise Misfits(Misfit(keys, str(refusal))) from None
        for name in late & given.keys():
            object.__setattr__(instance, name, given[name])
        return instance

    made[named] = load
    try:
        hints = typing.get_type_hints(kind, include_extras=True)
    except NameError as cause:
        message = f"the annotations of {kind.__name__} cannot be read: {cause}"
        raise usage(message, "define or import that type at the top of its module") from None
    optional |= set(getattr(kind, "__optional_keys__", ()))
    for name in [it.name for it in fields] if dataclasses.is_dataclass(kind) else hints:
        loaders[name] = loader(_bound(hints[name], variables), made)
    return load

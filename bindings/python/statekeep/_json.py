"""Between Python values and JSON text, without rounding or dropping anything."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import Error, error, usage

_MAX_DEPTH = 128
_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))

Fields = Mapping[str, object]


class Encoded(str):
    """JSON text that goes into a request as it is."""


def parse(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise _too_many_digits() from None


def data(value: object) -> Encoded:
    """The app's own data. It refuses what `json.dumps` would turn into something else."""
    plain = _plain(value, [], [])
    try:
        text = _ENCODER.encode(plain)
    except ValueError:
        raise _too_many_digits() from None
    if not text.isascii():
        # UTF-8 cannot hold half a pair, which JSON can.
        text = _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", text)
    return Encoded(text)


def request(fields: Fields) -> str:
    """A call's arguments, without those that are `None`. The bridge checks their types."""
    members = (f'"{key}":{_argument(key, it)}' for key, it in fields.items() if it is not None)
    return "{" + ",".join(members) + "}"


def _argument(key: str, value: object) -> str:
    if isinstance(value, Encoded):
        return value
    if isinstance(value, float) and value == math.inf:
        # A timeout that never ends.
        return "1e300"
    try:
        return data(os.fspath(value) if isinstance(value, os.PathLike) else value)
    except Error as cause:
        raise usage(f"{key} cannot be used: {cause.message}") from None


def _plain(value: object, parents: list[int], keys: list[str | int]) -> object:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        if math.isfinite(value):
            return value
        raise _refusal(f"is {value}", keys, "JSON has only finite numbers")
    if not isinstance(value, (dict, list, tuple, Mapping)):
        hint = "convert it first, as with isoformat() or list(), or give the handle a model"
        raise _refusal(f"is of the type {type(value).__name__}", keys, hint)
    if id(value) in parents:
        raise _refusal("is a cycle", keys, "store a key in its place")
    if len(parents) == _MAX_DEPTH:
        message = f"the value is nested more than {_MAX_DEPTH} levels deep"
        raise error("too_deep", message, hint="flatten it")
    is_list = isinstance(value, (list, tuple))
    parents.append(id(value))
    members = {}
    for key, member in enumerate(value) if isinstance(value, (list, tuple)) else value.items():
        if not is_list and not isinstance(key, str):
            kind = type(key).__name__
            raise _refusal(f"has a key of the type {kind}", keys, "use strings as keys")
        keys.append(key)
        members[key] = _plain(member, parents, keys)
        keys.pop()
    parents.pop()
    return list(members.values()) if is_list else members


def pointer_to(keys: Iterable[str | int]) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)


def _refusal(fault: str, keys: list[str | int], hint: str) -> Error:
    where = pointer_to(keys)
    message = f"the value{where and f' at {where}'} {fault}, which JSON cannot hold"
    issue = {"level": "error", "where": where, "message": message}
    return error("invalid", message, hint=hint, issues=[issue])


def _too_many_digits() -> Error:
    message = "an integer has more digits than this interpreter converts"
    return error("too_large", message, hint="see sys.set_int_max_str_digits")

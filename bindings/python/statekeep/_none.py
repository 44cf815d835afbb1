"""A model's `None` in a format that has no null, such as TOML: its key is left out."""

import copy
from typing import Any

from ._misfit import MISSING, Keys, Loader, Misfits, value_at


def without_none(value: Any) -> Any:
    """A list keeps its `None` for the write to refuse, since the later items would move up."""
    if isinstance(value, dict):
        return {key: without_none(each) for key, each in value.items() if each is not None}
    return list(map(without_none, value)) if isinstance(value, list) else value


def none_where_absent(load: Loader) -> Loader:
    """Reads back a field that may be `None` and has no default."""

    def loading(value: Any, keys: Keys) -> Any:
        try:
            return load(value, keys)
        except Misfits as refusal:
            places = [it.keys[len(keys) :] for it in refusal.found]
            absent = [it for it in places if value_at(value, it) is MISSING]
            if not absent:
                raise
        filled = copy.deepcopy(value)
        for place in absent:
            if isinstance(parent := value_at(filled, place[:-1]), dict):
                parent[place[-1]] = None
        return load(filled, keys)

    return loading

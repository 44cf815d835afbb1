"""Documents and records as the instances of a model. The file keeps what that does not know."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from . import _instances
from ._callbacks import Responder, call_now
from ._channel import StoreChannel
from ._errors import DamagedError, Error, InvalidError, StatekeepWarning, error, usage
from ._json import Encoded, Fields, data, parse, pointer_to
from ._misfit import MISSING, Keys, Loader, Misfit, Misfits, value_at
from ._none import none_where_absent, without_none
from .types import Issue, KeyPath

_MAX_MISFITS = 32
"""Each one costs another validation."""


class Reader(Protocol):
    """Makes a call about the document, alone or in a transaction."""

    def __call__(self, verb: str, /, **fields: object) -> Any: ...


@functools.lru_cache(maxsize=256)
def _loader(kind: Any) -> Loader:
    return _instances.loader(kind, {})


def encode(value: object) -> Encoded:
    """As `data`, and it takes instances, dates and their like too."""
    try:
        return data(_instances.dump(value))
    except RecursionError:
        raise error(
            "too_deep", "the value is a cycle, or nested too deep", hint="flatten it"
        ) from None


class _Model:
    def __init__(self, kind: Any, channel: StoreChannel, path: str, secret: bool = False) -> None:
        if not (isinstance(kind, type) or hasattr(kind, "__args__")):
            raise usage("a model must be a class", "give the dataclass or pydantic model itself")
        self.kind = kind
        self._load = _loader(kind)
        self._channel = channel
        self._path = path
        self._is_secret = secret

    def _carry(self, stored: str, before: str, after: str, whole: bool = False) -> str:
        texts = {"stored": Encoded(stored), "before": Encoded(before), "after": Encoded(after)}
        return str(self._channel.direct("model.carry_change", {**texts, "whole": whole}))

    def _refusal(self, what: str, found: Iterable[Misfit], hint: str) -> Error:
        issues = _issues(found, self._is_secret)
        where = issues[0]["where"] and issues[0]["where"] + ": "
        message = f"{what} does not fit the model: {where}{issues[0]['message']}"
        return error("invalid", message, hint=hint, path=self._path, issues=issues)

    def _warn(self, message: str, hint: str | None) -> None:
        self._channel.context.warn(StatekeepWarning(message, "invalid", hint, self._path))


def _issues(found: Iterable[Misfit], is_secret: bool) -> list[Issue]:
    # The app's own validators may quote a value.
    said = "the value does not fit" if is_secret else None
    return [
        {"level": "error", "where": pointer_to(it.keys), "message": said or it.message}
        for it in found
    ]


def _checked(load: Loader, value: Any) -> Any:
    """The field `$version` is that of the manifest's migrations."""
    if isinstance(value, dict) and "$version" in value:
        value = {key: each for key, each in value.items() if key != "$version"}
    return load(value, ())


def _pinned(stored: Any, read: Any, again: Any) -> Any:
    """Gives `stored` each default that differs between two reads, such as a random id."""
    if all(isinstance(it, list) for it in (stored, read, again)):
        for items in zip(stored, read, again, strict=False):
            _pinned(*items)
    elif all(isinstance(it, dict) for it in (stored, read, again)):
        for key, value in read.items():
            if key in stored:
                _pinned(stored[key], value, again.get(key))
            elif value != again.get(key):
                stored[key] = value
    return stored


class DocumentModel(_Model):
    def __init__(
        self, kind: Any, channel: StoreChannel, described: Mapping[str, Any], fields: Fields
    ) -> None:
        secret, self._has_null = described["secret"], described["has_null"]
        super().__init__(kind, channel, described["path"], secret)
        self._fields = fields
        self._reported = ""
        if not self._has_null:
            self._load = none_where_absent(self._load)
        load = self._load

        def validate(json: str) -> str:
            try:
                _checked(load, parse(json))
            except Misfits as refusal:
                return data(_issues(refusal.found, secret))
            return "null"

        self.validator = channel.context.number_of((kind, secret, self._has_null), validate)

    def get(self, read: Reader, path: KeyPath | None, default: object) -> Any:
        stored = read("get", path="")
        value = self._defaults() if stored is None and not read("exists") else self._fit(stored)
        if value is MISSING:
            return read("get") if path is None else default
        if path is None:
            return value
        value = functools.reduce(_instances.member, self._keys(encode(value), path), value)
        return default if value is MISSING else value

    def shown(self, view: dict[str, Any]) -> dict[str, Any]:
        value = self._fit(view["value"]) if "value" in view else self._defaults()
        return view if value is MISSING else {**view, "value": value}

    def edit(self, json: str) -> tuple[Any, Callable[[Any], str]]:
        """The instance, and what makes the text to store from its next state."""
        value = self._fit(parse(json), may_be_new=True)
        before, again = self._text(value), self._text(self._fit(parse(json), may_be_new=True))
        if before != again:
            json = data(_pinned(parse(json), parse(before), parse(again)))
        return value, lambda after: self._carry(json, before, self._text(after))

    def changed(self, json: str, change: Callable[[Any], object]) -> str:
        value, finish = self.edit(json)
        before = encode(value)
        result = call_now(change, value)
        if result is not value and isinstance(result, type(value)):
            if encode(value) != before:
                message = "the callback both changed the value and returned another"
                raise usage(message, "return nothing, or use edit()")
            return finish(result)
        if isinstance(result, Mapping) and result is not value and encode(value) == before:
            raise usage(
                "the callback returned a dict", "change its argument, or return an instance"
            )
        return finish(value)

    def storable(
        self, read: Reader, verb: str, fields: dict[str, object]
    ) -> tuple[str, dict[str, object]]:
        """The same write for a format that has no null, where `None` leaves its key out.

        A `None` that the model does not take stays, for the write to refuse.
        """
        if self._has_null or verb not in ("put", "set"):
            return verb, fields
        whole = value = parse(str(fields["value"]))
        if value is not None and value == without_none(value):
            return verb, fields
        if verb == "set":
            shown = self._shown_of(read("get", path="") or {})
            if keys := self._keys(data(shown), fields["path"]):
                whole, parent = shown, value_at(shown, keys[:-1])
                if isinstance(parent, dict):
                    parent[keys[-1]] = value
                elif value is None:
                    return verb, fields
        try:
            _checked(self._load, whole)
        except Misfits as refusal:
            if any(value_at(whole, it.keys) is None for it in refusal.found):
                return verb, fields
        if verb == "set" and value is None:
            return "unset", {"path": fields["path"]}
        return verb, {**fields, "value": data(without_none(value))}

    def _shown_of(self, stored: Any) -> Any:
        """A stored value with the model's defaults."""
        return parse(self._text(self._fit(copy.deepcopy(stored), may_be_new=True)))

    def _text(self, value: object) -> Encoded:
        """An instance as the file can hold it."""
        text = encode(value)
        return text if self._has_null else data(without_none(parse(text)))

    def instead(self, read: Reader, verb: str, fields: Fields) -> Responder | None:
        """What must run as an update in place of this write, if the plain write would not do."""
        try:
            if verb == "put":
                return self._put(read, str(fields["value"]))
            if verb in ("set", "increment"):
                return self._set(read, verb, fields["path"], parse(str(fields["value"])))
        except (InvalidError, DamagedError):
            # A plain write can mend a document that is damaged or does not fit.
            pass
        return None

    def _put(self, read: Reader, after: str) -> Responder | None:
        """An instance lacks the keys that its model does not know."""

        def keeping(stored: Any) -> str:
            before = self._text(self._fit(stored))
            return self._carry(data(stored), before, after, whole=True)

        if (whole := read("get", path="")) is None or self._peek("view")["damage"]:
            return None
        return None if keeping(whole) == after else lambda json: keeping(parse(json))

    def _set(self, read: Reader, verb: str, path: object, given: Any) -> Responder | None:
        """Only the model knows its defaults, so one that the write builds on is stored with it."""
        whole = read("get", path="") or {}
        shown = self._shown_of(whole)
        keys = self._keys(data(shown), path)
        # This refuses a field's name where the model stores an alias.
        functools.reduce(_instances.member, keys, self._fit(copy.deepcopy(whole), may_be_new=True))
        base_keys = keys[:-1] if verb == "set" else keys
        base = value_at(shown, base_keys)
        kinds = (dict, list) if verb == "set" else (int, float)
        if type(base) not in kinds or value_at(whole, base_keys) is not MISSING:
            return None
        if verb == "increment" and type(given) not in kinds:
            return None
        if isinstance(base, list) and keys[-1] != "-" and value_at(shown, keys) is MISSING:
            return None

        def respond(json: str) -> str:
            holder = stored = parse(json)
            shown = self._shown_of(stored)
            for depth, key in enumerate(keys[:-1], 1):
                if isinstance(holder, dict):
                    holder.setdefault(key, value_at(shown, keys[:depth]))
                holder = value_at(holder, (key,))
            value = given if verb == "set" else value_at(shown, keys) + given
            if isinstance(holder, list) and keys[-1] == "-":
                holder.append(value)
            else:
                holder[int(keys[-1]) if isinstance(holder, list) else keys[-1]] = value
            return data(stored)

        return respond

    def _defaults(self) -> Any:
        """What the model makes of no file, or `MISSING`."""
        for blank in ("{}", "[]"):
            try:
                return self._load(parse(blank), ())
            except Misfits:
                continue
        return MISSING

    def _fit(self, stored: Any, may_be_new: bool = False) -> Any:
        """Takes out of `stored` each key that does not fit, so that the next layer's value or the
        default shows. A list never loses an item this way. With `may_be_new`, `{}` may be no file.
        """
        fallbacks: dict[Keys, list[object]] = {}
        first: tuple[Misfit, ...] = ()
        for _ in range(_MAX_MISFITS + 1):
            try:
                value = _checked(self._load, stored)
            except Misfits as refusal:
                first = first or refusal.found
                keys = refusal.found[0].keys
            else:
                self._report(", ".join(map(pointer_to, fallbacks)))
                return value
            parent = value_at(stored, keys[:-1])
            if not (keys and isinstance(parent, dict) and keys[-1] in parent):
                break
            if keys not in fallbacks:
                candidates = self._peek("explain", path=keys)["candidates"]
                fallbacks[keys] = [it["value"] for it in candidates if it["status"] == "shadowed"]
            if fallbacks[keys]:
                parent[keys[-1]] = fallbacks[keys].pop(0)
            else:
                del parent[keys[-1]]
        if (
            may_be_new
            and not fallbacks
            and stored == {}
            and (new := self._defaults()) is not MISSING
        ):
            return new
        raise self._refusal("the document", first, "correct the value, or put a whole new one")

    def _report(self, places: str) -> None:
        if places and places != self._reported:
            hint = "correct the value; until then its default is used"
            self._warn(f"the value at {places} does not fit the model", hint)
        self._reported = places

    def _keys(self, shown: Encoded, path: object) -> Keys:
        return tuple(self._channel.direct("model.keys", {"value": shown, "path": path}))

    def _peek(self, verb: str, **fields: object) -> Any:
        return self._channel.call(f"document.{verb}", {**self._fields, **fields})


class RecordModel(_Model):
    def encode(self, record: object, old: object = None) -> Encoded:
        """The record's text, with the keys of `old` that the model does not know.

        It has its defaults, or one such as the time would differ at each read.
        """
        text = encode(record)
        loaded = self.read(parse(text), "the record", "correct the record")
        if isinstance(record, Mapping):
            text = Encoded(self._carry(text, whole := encode(loaded), whole, whole=True))
        if old is None:
            return text
        try:
            known = encode(self._load(old, ()))
        except Misfits:
            return text
        return Encoded(self._carry(data(old), known, text, whole=True))

    def read(
        self,
        record: object,
        what: str = "a stored record",
        hint: str = "widen the model to read it",
    ) -> Any:
        try:
            return self._load(record, ())
        except Misfits as refusal:
            raise self._refusal(what, refusal.found, hint) from None

    def page(self, items: list[Any], has_cursors: object) -> list[Any]:
        """Leaves out the records that do not fit, with a warning, as readers do damage."""
        fitting, first = [], None
        for item in items:
            try:
                record = self.read(item["record"] if has_cursors else item)
            except InvalidError as refusal:
                first = first or refusal
            else:
                fitting.append({**item, "record": record} if has_cursors else record)
        if first:
            skipped = len(items) - len(fitting)
            self._warn(f"skipped {skipped} of the records, as {first.message}", first.hint)
        return fitting

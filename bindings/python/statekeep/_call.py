"""One call to the bridge: answering its questions, and reading its reply."""

import itertools
import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ._callbacks import Responder
from ._errors import StatekeepWarning, error
from ._json import parse
from ._waiting import may_wait

_failures = itertools.count(1)


@dataclass(frozen=True)
class Context:
    """What all the calls of one app share."""

    functions: list[Responder]
    on_warning: Callable[[StatekeepWarning], object] | None
    lock_timeout: float
    _numbers: dict[object, int] = field(default_factory=dict)

    def number_of(self, key: object, function: Responder) -> int:
        """Adds a function that the bridge can ask for, unless there is one for this key."""
        if key not in self._numbers:
            self.functions.append(function)
            self._numbers[key] = self.functions.index(function)
        return self._numbers[key]

    def warn(self, warning: StatekeepWarning) -> None:
        if self.on_warning is None:
            return warnings.warn(warning, stacklevel=_level_of_app())
        try:
            self.on_warning(warning)
        except Exception as failure:
            # The call that warned may have committed, so it must not seem to have failed.
            for each in (warning, StatekeepWarning(f"on_warning raised {failure!r}", "usage")):
                warnings.warn(each, stacklevel=_level_of_app())


def _level_of_app() -> int:
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(("statekeep.", "contextlib")):
        frame, level = frame.f_back, level + 1
    return level


class Call:
    def __init__(
        self, context: Context, callback: Responder | None = None, warns: bool = True
    ) -> None:
        self._warns = warns
        self._context = context
        self._callback = callback
        # What the app's functions raised, by the label that the bridge repeats in its error.
        self._raised: dict[str, Exception] = {}

    def answer(self, question: str) -> str:
        may_wait()
        subject, _, value = question.partition(":")
        try:
            respond = self._context.functions[int(subject)] if subject.isdigit() else self._callback
            return respond(value) if respond else "!nothing"
        except Exception as failure:
            # Its message may quote a secret, and a label can end up in a warning.
            label = f"{type(failure).__name__} (failure {next(_failures)})"
            self._raised[label] = failure
            return f"!{label}"

    def warn(self, reply: str) -> str:
        """Reports a reply's warnings, and gives the rest of it."""
        if not reply.startswith("?"):
            return reply
        found, _, rest = reply[1:].partition("\n")
        for fields in json.loads(found) if self._warns else ():
            self._context.warn(StatekeepWarning(**fields))
        return rest

    def result(self, reply: str, default: object = None) -> Any:
        reply = self.warn(reply)
        if not reply.startswith("!"):
            return parse(reply) if reply else default
        for label, failure in self._raised.items():
            if label in reply:
                raise failure
        raise error(**json.loads(reply[1:]))

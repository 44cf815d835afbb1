"""A store's remote."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, Concatenate, ParamSpec

from .. import _remote
from ..types import Pushed
from ._mirror import Closing, Mirror, Opening, lengthy

P = ParamSpec("P")


class Watcher(Closing[_remote.Watcher]):
    """As `statekeep.Watcher`."""

    async def stop(self) -> Pushed | None:
        """Sends a last point, with the writes that have begun. Cancelled, it stops all the same."""
        return await self._route.last(self._inner.stop)

    async def _end(self) -> None:
        await self.stop()


class Remote(Mirror[_remote.Remote]):
    """As `statekeep.Remote`."""

    def watch(self, *, every: timedelta | float | None = None) -> Opening[Watcher]:
        """Pushes every so many seconds, through any outage, until it is stopped or Python exits."""

        async def begin() -> Watcher:
            watcher = await self._route.aside(
                lambda: self._inner.watch(every=every), undo=_remote.Watcher.stop
            )
            return Watcher(watcher, self._route)

        return Opening(begin)

    add = lengthy(_remote.Remote.add)
    remove = lengthy(_remote.Remote.remove)
    push = lengthy(_remote.Remote.push)
    sync = lengthy(_remote.Remote.sync)
    conflicts = lengthy(_remote.Remote.conflicts)
    resolve = lengthy(_remote.Remote.resolve)
    restore = lengthy(_remote.Remote.restore)
    takeover = lengthy(_remote.Remote.takeover)
    log = lengthy(_remote.Remote.log)
    status = lengthy(_remote.Remote.status)
    verify = lengthy(_remote.Remote.verify)
    prune = lengthy(_remote.Remote.prune)


def giving_remote(
    method: Callable[Concatenate[Any, P], _remote.Remote],
) -> Callable[Concatenate[Any, P], Remote]:
    def remote(self: Any, /, *given: P.args, **named: P.kwargs) -> Remote:
        return Remote(method(self._inner, *given, **named), self._route)

    remote.__doc__ = method.__doc__
    return remote

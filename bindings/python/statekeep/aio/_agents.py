"""The agents kit."""

from collections.abc import Mapping, Sequence

from .. import _agents
from ..types import FilePath
from ._mirror import Mirror, reading, writing
from ._threads import Route


class Projects(Mirror[_agents.Projects]):
    """As `statekeep.Projects`."""

    list = reading(_agents.Projects.list)
    get = reading(_agents.Projects.get)
    add = writing(_agents.Projects.add)
    save = writing(_agents.Projects.save)
    patch = writing(_agents.Projects.patch)
    remove = writing(_agents.Projects.remove)
    export = writing(_agents.Projects.export)
    import_ = writing(_agents.Projects.import_)


class KitList(Mirror[_agents.KitList]):
    """As `statekeep.KitList`."""

    list = reading(_agents.KitList.list)
    get = reading(_agents.KitList.get)
    validate = reading(_agents.KitList.validate)
    has_own_list = reading(_agents.KitList.has_own_list)
    save = writing(_agents.KitList.save)
    remove = writing(_agents.KitList.remove)
    duplicate = writing(_agents.KitList.duplicate)
    reset_item = writing(_agents.KitList.reset_item)
    reset = writing(_agents.KitList.reset)


class Envelope(Mirror[_agents.Envelope]):
    """As `statekeep.Envelope`."""

    def __init__(self, inner: _agents.Envelope, route: Route) -> None:
        super().__init__(inner, route)
        self.example, self.schema = inner.example, inner.schema

    parse = reading(_agents.Envelope.parse)


class Agents(Mirror[_agents.Agents]):
    """As `statekeep.Agents`."""

    def __init__(self, inner: _agents.Agents, route: Route) -> None:
        super().__init__(inner, route)
        self.projects = Projects(inner.projects, route)

    def roster(self, project: FilePath | None = None) -> KitList:
        return KitList(self._inner.roster(project), self._route)

    def pipelines(self, project: FilePath | None = None) -> KitList:
        return KitList(self._inner.pipelines(project), self._route)

    async def envelope(
        self, kind: str, custom_fields: Sequence[Mapping[str, object]] = ()
    ) -> Envelope:
        inner = await self._route.read(lambda: self._inner.envelope(kind, custom_fields))
        return Envelope(inner, self._route)

    settings = reading(_agents.Agents.settings)
    dry_run = reading(_agents.Agents.dry_run)
    dry_run_draft = reading(_agents.Agents.dry_run_draft)
    envelope_kinds = reading(_agents.Agents.envelope_kinds)
    gates = reading(_agents.Agents.gates)
    may_write = reading(_agents.Agents.may_write)
    patch_settings = writing(_agents.Agents.patch_settings)
    resolve = writing(_agents.Agents.resolve)

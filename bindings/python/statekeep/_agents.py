"""The agents kit. Settings, projects, agents and pipelines are dicts, as in its files."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from typing import Any, cast

from ._channel import StoreChannel
from ._json import data
from .types import FilePath, Issue, RenderedPhase, Resolved

Item = dict[str, Any]


class _Part:
    def __init__(self, channel: StoreChannel, subject: str = "agents", **fields: object) -> None:
        self._channel = channel
        self._subject = subject
        self._fields = fields

    def _call(self, verb: str, **fields: object) -> Any:
        return self._channel.call(f"{self._subject}.{verb}", {**self._fields, **fields})

    def _item(self, verb: str, **fields: object) -> Item:
        return cast(Item, self._call(verb, **fields))


class Agents(_Part):
    """The configuration of a tool that runs coding agents.

    A `project` is an id or a path. It picks the project's own list, if its flag is on.
    """

    def __init__(self, channel: StoreChannel) -> None:
        super().__init__(channel)
        self._call("describe")
        self.projects = Projects(channel, "agents.projects")

    def settings(self, path: str | None = None) -> Any:
        return self._call("settings", path=path)

    def patch_settings(self, patch: Mapping[str, object]) -> Item:
        """Merges objects and sets every other value, `None` included. Gives the settings."""
        return self._item("patch_settings", patch=data(patch))

    def roster(self, project: FilePath | None = None) -> KitList:
        return KitList(self._channel, "agents.roster", project=project)

    def pipelines(self, project: FilePath | None = None) -> KitList:
        return KitList(self._channel, "agents.pipelines", project=project)

    def dry_run(
        self, pipeline: str, request: str, project: FilePath | None = None
    ) -> list[RenderedPhase]:
        """Renders the prompts of a pipeline's agent phases, and runs nothing."""
        phases = self._call("dry_run", key=pipeline, request=request, project=project)
        return cast(list[RenderedPhase], phases)

    def dry_run_draft(
        self, pipeline: Item, request: str, project: FilePath | None = None
    ) -> list[RenderedPhase]:
        """As `dry_run`, for a pipeline that is not saved."""
        fields = {"pipeline": data(pipeline), "request": request, "project": project}
        return cast(list[RenderedPhase], self._call("dry_run_draft", **fields))

    def gates(self) -> list[str]:
        """The names of the gates that a phase can have."""
        return cast(list[str], self._call("gates"))

    def resolve(self, pipeline: str, project: FilePath) -> Resolved:
        """One consistent snapshot of what an engine needs to run a pipeline."""
        return cast(Resolved, self._call("resolve", key=pipeline, project=project))

    def envelope_kinds(self) -> list[str]:
        return cast(list[str], self._call("envelope_kinds"))

    def envelope(self, kind: str, custom_fields: Sequence[Mapping[str, object]] = ()) -> Envelope:
        return Envelope(self._channel, kind=kind, custom_fields=data(custom_fields))

    def may_write(self, agent: Item, project: Item, path: FilePath) -> bool:
        """Whether the agent may write a path, which is relative to the project."""
        allowed = self._call("may_write", agent=data(agent), project=data(project), path=path)
        return cast(bool, allowed)


class Envelope(_Part):
    """The shape of an agent's reply: an `example` for the prompt, and a JSON `schema`."""

    def __init__(self, channel: StoreChannel, **fields: object) -> None:
        super().__init__(channel, "agents", **fields)
        described = self._item("envelope")
        self.example: str = described["example"]
        self.schema: Item = described["schema"]

    def parse(self, reply: str) -> Item:
        """Finds the envelope in a reply. One that does not fit is an `InvalidError`."""
        return self._item("parse_reply", reply=reply)


class Projects(_Part):
    """The repositories. One that is not among them is a `NotFoundError`."""

    def list(self) -> builtins.list[Item]:
        return cast(list[Item], self._call("list"))

    def get(self, project: FilePath) -> Item:
        return self._item("get", project=project)

    def add(self, path: FilePath, *, name: str | None = None) -> Item:
        """Adds a git repository. Adding one twice gives the same project."""
        return self._item("add", path=path, name=name)

    def save(self, project: Item) -> Item:
        return self._item("save", item=data(project))

    def patch(self, project: FilePath, patch: Mapping[str, object]) -> Item:
        return self._item("patch", project=project, patch=data(patch))

    def remove(self, project: FilePath) -> Item:
        return self._item("remove", project=project)

    def export(self, project: FilePath) -> str:
        """Writes the project's settings into its repository, and gives the file's path."""
        return cast(str, self._call("export", project=project))

    def import_(self, path: FilePath) -> Item:
        """Adds a repository with the settings that were exported into it."""
        return self._item("import", path=path)


class KitList(_Part):
    """The agents or the pipelines of one scope. A key that none has is a `NotFoundError`."""

    def list(self) -> builtins.list[Item]:
        return cast(list[Item], self._call("list"))

    def get(self, key: str) -> Item:
        return self._item("get", key=key)

    def validate(self, item: object) -> builtins.list[Issue]:
        """What `save` would find, without saving. Only errors block a save."""
        return cast(list[Issue], self._call("validate", item=data(item))["issues"])

    def has_own_list(self) -> bool:
        return cast(bool, self._call("has_own_list"))

    def save(self, item: Item) -> Item:
        return self._item("save", item=data(item))

    def remove(self, key: str, *, force: bool = False) -> Item:
        """Removing an agent that a pipeline uses is a `ConflictError`, unless forced."""
        return self._item("remove", key=key, force=force)

    def duplicate(self, key: str) -> Item:
        return self._item("duplicate", key=key)

    def reset_item(self, key: str) -> Item:
        """Puts one built-in back as it is shipped."""
        return self._item("reset_item", key=key)

    def reset(self) -> builtins.list[Item]:
        """Replaces the whole list with the built-ins."""
        return cast(list[Item], self._call("reset"))

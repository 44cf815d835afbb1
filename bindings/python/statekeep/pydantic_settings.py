"""Sources for pydantic-settings, to return from `settings_customise_sources`."""

from collections.abc import Mapping
from typing import Any

from pydantic_settings import BaseSettings, EnvSettingsSource, InitSettingsSource

from ._document import Document
from ._errors import error

__all__ = ["DocumentSource", "EnvSource"]


class EnvSource(EnvSettingsSource):
    """The variables of `load_env`, with the prefix, delimiter and case that the class asks for."""

    def __init__(self, settings_cls: type[BaseSettings], env: Mapping[str, str]) -> None:
        super().__init__(settings_cls)
        self.env_vars = {
            key if self.case_sensitive else key.lower(): value
            for key, value in env.items()
            if value or not self.env_ignore_empty
        }
        if (none := self.env_parse_none_str) is not None:
            from pydantic_settings.sources.types import EnvNoneType

            marked = {key: EnvNoneType(none) for key, it in self.env_vars.items() if it == none}
            self.env_vars = {**self.env_vars, **marked}


class DocumentSource(InitSettingsSource):
    """A document's value, through its layers. Keys that the class lacks are no error."""

    def __init__(self, settings_cls: type[BaseSettings], document: Document[Any]) -> None:
        stored = document._call("get", path="")
        if not isinstance(stored, dict | None):
            hint = "put the keys and their values between { and }"
            raise error("invalid", "settings must be an object", hint=hint, path=document.path)
        values = stored or {}
        if settings_cls.model_config.get("extra") == "forbid":
            known = {key.lower() for key in _keys_of(settings_cls)}
            values = {key: value for key, value in values.items() if key.lower() in known}
        super().__init__(settings_cls, values)

    def __repr__(self) -> str:
        # The base class would show the values, which may be secret.
        return "DocumentSource()"


def _keys_of(settings_cls: type[BaseSettings]) -> list[str]:
    keys = []
    for name, field in settings_cls.model_fields.items():
        alias = field.validation_alias or name
        choices = getattr(alias, "choices", [alias])
        keys += [name, *(str(getattr(it, "path", [it])[0]) for it in choices)]
    return keys

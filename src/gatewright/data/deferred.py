"""A dataclass field that is decoded when it is first read, so that a large run opens quickly."""

from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Self

_PENDING = "_pending"


class Deferring:
    """A base for frozen dataclasses. Read their fields with `field_values`, and not with `vars`."""

    def deferring(self, name: str, load: Callable[[Any], object], key: object) -> Self:
        """Have `load(key)` give this field, which must have no default on the class."""
        del vars(self)[name]
        vars(self)[_PENDING] = name, load, key
        return self

    def field_values(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return self.field_values()

    if not TYPE_CHECKING:  # It would make every attribute legal.

        def __getattr__(self, name: str) -> object:
            pending, load, key = vars(self).get(_PENDING, (None, None, None))
            if name != pending:
                raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
            return vars(self).setdefault(name, load(key))

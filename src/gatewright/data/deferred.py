"""A dataclass field that is fetched when it is read, so that a large run stays out of memory."""

from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Self

_PENDING = "_pending"


class Deferring:
    """A base for frozen dataclasses. Read their fields with `field_values`, and not with `vars`."""

    @classmethod
    def with_deferred(
        cls, values: dict[str, Any], name: str, load: Callable[[Any], object], key: object
    ) -> Self:
        """Make one from its fields' values, but `load(key)` gives the field `name`.

        That field must have no default on the class.
        """
        made = object.__new__(cls)
        (own := vars(made)).update(values)
        own.pop(name, None)
        own[_PENDING] = name, load, key
        return made

    def field_values(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return self.field_values()

    if not TYPE_CHECKING:  # It would make every attribute legal.

        def __getattr__(self, name: str) -> object:
            pending, load, key = vars(self).get(_PENDING, (None, None, None))
            if name != pending:
                raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
            return load(key)

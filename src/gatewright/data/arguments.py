"""Saying which argument was of the wrong kind, where Python would fail deep inside a function."""

import functools
import inspect
import os
import sys
import typing
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar

from gatewright.data.errors import InputError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_WORDS: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    os.PathLike: "a path",
    Callable: "a function",
}
_SOURCES = {
    "Gating": "`gw.load_run`, `gw.apply` and `model.predict` give one.",
    "FoundGates": "`gw.find_gates` gives one.",
    "Model": "`gw.load_model` and `gw.train` give one.",
    "GateSet": "`gw.read_gates` gives one.",
}


def explains_arguments(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """If the call fails and an argument is not of its declared type, raise `InputError` about it.

    Nothing is checked before a failure, so whatever behaves like the right type is accepted.
    """

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except (TypeError, AttributeError, LookupError, ValueError) as error:
            if isinstance(error, InputError) or not (fault := _fault(function, args, kwargs)):
                raise
            raise InputError(fault) from error

    return call


def _fault(function: Callable[..., object], args: Iterable[object], kwargs: dict[str, Any]) -> str:
    try:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
    except TypeError:  # Python's own message names the missing or unknown argument.
        return ""
    for name, value in given.items():
        if (declared := _declared_type(function, name)) is not None and not _fits(value, declared):
            kinds = list(dict.fromkeys(filter(None, map(_in_words, _options(declared)))))
            wanted = " or ".join(filter(None, [", ".join(kinds[:-1]), kinds[-1]]))
            is_short = value is None or isinstance(value, str | Real)
            found = repr(value) if is_short else f"this {type(value).__name__}"
            source = _SOURCES.get(getattr(_options(declared)[0], "__name__", ""), "")
            return (
                f"`{name}` of `{function.__name__}` takes {wanted}, not {found}. {source}".strip()
            )
    return ""


def _declared_type(function: Callable[..., object], name: str) -> object:
    """An argument's annotation, or None. Aliases are text, so their names are sought everywhere."""
    names: dict[str, object] = {}
    for module in [
        each for key, each in sys.modules.copy().items() if key.startswith("gatewright.")
    ]:
        names |= vars(module)
    import pandas

    absent = type("AnnData", (), {})
    names |= {"pd": pandas, "AnnData": getattr(sys.modules.get("anndata"), "AnnData", absent)}
    holder = type("Argument", (), {"__annotations__": {name: function.__annotations__.get(name)}})
    try:
        declared = typing.get_type_hints(holder, names | function.__globals__)[name]
    except (NameError, TypeError):  # It names a class of a library that is not loaded.
        return None
    return None if declared is NoneType else declared


def _options(declared: object) -> tuple[Any, ...]:
    is_union = typing.get_origin(declared) in (typing.Union, UnionType)
    return typing.get_args(declared) if is_union else (declared,)


def _fits(value: object, declared: object) -> bool:
    return any(_is_a(value, option) for option in _options(declared))


def _is_a(value: object, option: Any) -> bool:
    kind, inner = typing.get_origin(option) or option, typing.get_args(option)
    if kind is Literal:
        return isinstance(value, str) and value in inner
    try:
        if not isinstance(value, {int: Integral, float: Real}.get(kind, kind)):
            return False
    except TypeError:  # A protocol or `Any`, which cannot be checked.
        return True
    if isinstance(value, dict) and issubclass(kind, Mapping) and len(inner) == 2:
        return all(_fits(key, inner[0]) and _fits(each, inner[1]) for key, each in value.items())
    if isinstance(value, list | tuple | set | str) and len(inner) == 1:
        return all(_fits(each, inner[0]) for each in value)
    return True


def _in_words(option: Any) -> str:
    kind, inner = typing.get_origin(option) or option, typing.get_args(option)
    if kind is Literal:
        return "one of " + ", ".join(map(repr, inner))
    if kind is NoneType or kind in _WORDS:
        return _WORDS.get(kind, "")
    if isinstance(kind, type) and inner and issubclass(kind, Iterable):
        items = [_in_words(each) for each in _options(inner[-1])]
        holder = "a dictionary" if issubclass(kind, Mapping) else "a list"
        return f"{holder} (each {items[0]})" if len(items) == 1 else holder
    name = getattr(kind, "__name__", "")
    return "" if name.startswith("_") else f"{'an' if name[:1] in 'AEIOU' else 'a'} {name}"

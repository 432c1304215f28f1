"""The arguments of the public functions, as a script or a notebook gives them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date
from functools import cache, wraps
from inspect import signature
from os import PathLike
from reprlib import repr as short
from types import UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
import pandas as pd

from gridlab.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")

PathText = str | PathLike[str]
Names = str | int | Iterable[str | int] | None
Time = str | date | np.datetime64
Times = Time | Iterable[Time] | slice | None

_WORDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    PathLike: "a path",
    dict: "a pandapower net",
}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Bring each argument to its annotated type, or raise an InputError that names it.

    A list of one stands for its item, and a NumPy number for Python's.
    """
    declared = signature(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        bound = declared.bind(*args, **kwargs)
        for name, given in bound.arguments.items():
            hint = declared.parameters[name].annotation
            if hint not in (Any, Names, Times, declared.empty):
                bound.arguments[name] = _one(name, given, hint)
        return function(*bound.args, **bound.kwargs)

    return call


def names(argument: str, given: Names) -> tuple[str, ...]:
    """One name needs no list, and a name that is a number needs no quotes."""
    return () if given is None else tuple(_one(argument, name, str) for name in items(given))


def items(given: Any) -> list[Any]:
    """One value is a list of one."""
    if isinstance(given, np.ndarray):
        return list(given.ravel())
    whole = isinstance(given, str | bytes | Mapping | pd.DataFrame)
    return list(given) if isinstance(given, Iterable) and not whole else [given]


def _one(argument: str, given: Any, hint: Any) -> Any:
    values = items(given)
    if len(values) != 1:
        raise InputError(f"{argument} takes one value; got {len(values)}: {short(values)}.")
    value = values[0]
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float) and value.is_integer():  # a row of a table makes bus 16 a 16.0
        value = int(value)

    if get_origin(hint) is Literal:
        if isinstance(value, str) and value in get_args(hint):
            return value
        wanted = list(map(repr, get_args(hint)))
    else:
        options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        kinds = tuple(get_origin(option) or option for option in options)
        if bool in kinds or not isinstance(value, bool):  # to Python, True is also the number 1
            if isinstance(value, kinds):
                return value
            for kind in filter((bool, int, float, str).__contains__, kinds):
                with suppress(ValueError):
                    return _converter(kind)(value)
        wanted = [_WORDS.get(k, f"a {k.__name__}") for k in kinds if k is not type(None)]
    raise InputError(f"{argument} must be {' or '.join(wanted)}; got {short(given)}.")


@cache
def _converter(kind: type) -> Callable[[Any], Any]:
    from pydantic import TypeAdapter  # slow to import, and most arguments need no converting

    return TypeAdapter(kind, config={"coerce_numbers_to_str": True}).validate_python

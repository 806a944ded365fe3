"""Objects whose fields are checked whenever they are set, and whose edits the next render sees."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Any, Generic, TypeVar, cast
from weakref import WeakKeyDictionary

from softcg import arguments
from softcg.errors import Error, ReadOnlyError

T = TypeVar("T")

_latest_edit = object()
_edit_counts: WeakKeyDictionary[object, int] = WeakKeyDictionary()


def latest_edit() -> object:
    """A token that is replaced whenever any material or light is edited."""
    return _latest_edit


def edit_counts(things: Iterable[object]) -> list[int]:
    """How often each has been edited."""
    return [_edit_counts.get(thing, 0) for thing in things]


class Field(Generic[T]):
    """An attribute that passes each new value through `check(name, value)`, which returns it immutable."""

    def __init__(self, check: Callable[[str, Any], T], default: object = None) -> None:
        self.check = check
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        # A dataclass asks the class for the default.
        return cast(T, self.default if instance is None else instance.__dict__[self.name])

    def __set__(self, instance: object, value: object) -> None:
        global _latest_edit
        is_edit = self.name in instance.__dict__
        instance.__dict__[self.name] = self.check(self.name, value)
        if is_edit:
            _edit_counts[instance] = _edit_counts.get(instance, 0) + 1
            _latest_edit = object()


class Editable:
    """Refuses to set anything but a Field, so that a misspelt edit is not lost."""

    def __setattr__(self, name: str, value: object) -> None:
        if not any(isinstance(vars(kind).get(name), Field) for kind in type(self).__mro__):
            raise _no_setting(self, name, vars(self))
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class Slotted:
    """For a class whose settings are properties. Python refuses any other name, and this suggests the right one."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        try:
            object.__setattr__(self, name, value)
        except AttributeError as error:
            if isinstance(error, Error):
                raise
            settable = [each for each, member in vars(type(self)).items() if getattr(member, "fset", None)]
            raise _no_setting(self, name, settable) from None


def _no_setting(owner: object, name: str, settable: Collection[str]) -> ReadOnlyError:
    return ReadOnlyError(f"{type(owner).__name__} has no setting {name!r}{arguments.suggestion(name, settable)}")


def optional(check: Callable[[str, Any], T]) -> Callable[[str, Any], T | None]:
    return lambda name, value: None if value is None else check(name, value)


def between(low: float, high: float = math.inf) -> Callable[[str, Any], float]:
    return lambda name, value: arguments.number(name, value, low, high)

"""Objects whose fields are checked whenever they are set, and whose edits the next render sees."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from softcg import arguments
from softcg.errors import ReadOnlyError

T = TypeVar("T")

_latest_edit = object()


def latest_edit() -> object:
    """A token that is replaced whenever any material or light is edited."""
    return _latest_edit


class Field(Generic[T]):
    """An attribute that passes each new value through `check(name, value)`, which returns it immutable."""

    def __init__(self, check: Callable[[str, Any], T]) -> None:
        self.check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        return self if instance is None else instance.__dict__[self.name]  # type: ignore[return-value]

    def __set__(self, instance: object, value: object) -> None:
        global _latest_edit
        is_edit = self.name in instance.__dict__
        instance.__dict__[self.name] = self.check(self.name, value)
        if is_edit:
            _latest_edit = object()


class Editable:
    """Refuses to set anything but a Field, so that a misspelt edit is not lost."""

    def __setattr__(self, name: str, value: object) -> None:
        if not isinstance(getattr(type(self), name, None), Field):
            hint = arguments.suggestion(name, vars(self))
            raise ReadOnlyError(f"{type(self).__name__} has no setting {name!r}{hint}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


def optional(check: Callable[[str, Any], T]) -> Callable[[str, Any], T | None]:
    return lambda name, value: None if value is None else check(name, value)

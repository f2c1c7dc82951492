"""Which conversation a call belongs to, and whom it is for."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from uuid import UUID

from trilock.values import Json

User = str | int | UUID | Mapping[str, object]


@dataclass
class Session:
    """A conversation. refusals gathers the decisions on the calls that weren't allowed."""

    name: str = ""
    user: Json | None = None
    refusals: list[Json] = field(default_factory=list)

    def members(self) -> Json:
        """Return what a request says of this conversation."""
        return {"session": self.name} | ({} if self.user is None else {"user": self.user})


_current: ContextVar[Session] = ContextVar("trilock_session")


def current() -> Session:
    """Return the innermost session, or an unnamed one."""
    return _current.get(Session())


@contextmanager
def session(name: str, user: User | None = None) -> Iterator[Session]:
    """Name the conversation that the calls made inside belong to, and its end user.

    user is an id, or a mapping with an `id` and other attributes. Without one, the user of the
    enclosing session stays.
    """
    if user is None:
        opened = Session(name, current().user)
    else:
        opened = Session(name, dict(user) if isinstance(user, Mapping) else {"id": str(user)})
    token = _current.set(opened)
    try:
        yield opened
    finally:
        _current.reset(token)

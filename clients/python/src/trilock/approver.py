"""The client for a person who answers requests."""

import os
from typing import Literal

from trilock.connection import Connection, approval_path
from trilock.values import Json


class Approver(Connection):
    """url and key default to TRILOCK_URL and TRILOCK_APPROVER_KEY."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        key = key or os.environ.get("TRILOCK_APPROVER_KEY")
        if not key:
            command = "trilock keys add NAME --approver"
            raise ValueError(f"no key: set TRILOCK_APPROVER_KEY to the output of `{command}`")
        super().__init__(url, key)

    def waiting(self) -> list[Json]:
        """Return the requests that this person may answer, oldest first."""
        return list(self._request("/v1/approvals")["approvals"])

    def answer(
        self, request_id: str, answer: Literal["once", "always", "deny"], reason: str = ""
    ) -> Json:
        """Answer a request, or raise Refused. A denial's reason goes to the model."""
        return self._request(approval_path(request_id), {"answer": answer, "reason": reason})

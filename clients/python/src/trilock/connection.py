"""Requests to `trilock serve`."""

import os
from urllib.parse import quote

import httpx

from trilock.values import Json, decode, encode

_TIMEOUT = 30.0
_UNAVAILABLE = "Sorry, this isn't available right now. Please try again later."


class Refused(Exception):
    """The guard didn't allow something, or couldn't be asked. The text is for the model.

    user_message is for the end user. status is the HTTP status of a request that failed.
    """

    def __init__(self, message: str, decision: Json | None = None, status: int = 0) -> None:
        super().__init__(message)
        self.user_message: str = (decision or {}).get("user_message", _UNAVAILABLE)
        failure = {"decision": "deny", "rule": "guard-error", "user_message": _UNAVAILABLE}
        self.decision: Json = decision or failure
        self.status = status


def approval_path(request_id: str) -> str:
    """Return a request's route. The id may have come from an end user, so it stays one segment."""
    return "/v1/approvals/" + quote(request_id, safe="").replace(".", "%2E")


class Connection:
    """Holds a key. Whatever isn't a 200 is raised as Refused."""

    def __init__(self, url: str | None, key: str) -> None:
        self._http = httpx.Client(
            base_url=url or os.environ.get("TRILOCK_URL", "http://127.0.0.1:8787"),
            headers={"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"},
            # With a transport of its own, httpx lets no proxy variable send the key elsewhere.
            transport=httpx.HTTPTransport(limits=httpx.Limits(max_connections=None)),
        )

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def _request(
        self, path: str, body: Json | None = None, wait: float = 0, user: Json | None = None
    ) -> Json:
        """POST the body, or else GET for the user. wait is how long the server may hold it."""
        try:
            method, content = ("GET", None) if body is None else ("POST", encode(body))
            headers = {} if user is None else {b"Trilock-User": encode(user)}
        except ValueError as error:
            hint = "If a parameter doesn't come from the model, name it in skip."
            raise Refused(f"Trilock takes only JSON values ({error}). {hint}") from error
        try:
            response = self._http.request(
                method, path, content=content, headers=headers, timeout=_TIMEOUT + wait
            )
            answer = dict(decode(response.content))
        except (httpx.HTTPError, ValueError, TypeError) as error:
            raise Refused(f"Trilock couldn't be asked, so nothing is allowed: {error}") from error
        if response.status_code != httpx.codes.OK:
            cause = answer.get("error", response)
            decision = answer if "user_message" in answer else None
            raise Refused(f"Trilock refused the request: {cause}", decision, response.status_code)
        return answer

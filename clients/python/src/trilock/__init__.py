"""Guard an AI agent's tools with a Trilock server. Every decision is the server's."""

from trilock.approver import Approver
from trilock.connection import Refused
from trilock.conversation import Session, session
from trilock.guard import Guard
from trilock.tool import ToolError

__all__ = ["Approver", "Guard", "Refused", "Session", "ToolError", "session"]

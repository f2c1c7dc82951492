// Guard an AI agent's tools with a Trilock server. Every decision is the server's.

export { Approver } from "./approver.js";
export { type ConnectionOptions, Refused } from "./connection.js";
export { Guard, type GuardOptions, ToolError, type ToolOptions } from "./guard.js";
export { type Session, session } from "./session.js";
export type * from "./types.js";

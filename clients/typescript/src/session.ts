import { AsyncLocalStorage } from "node:async_hooks";
import type { Decision, User } from "./types.js";

/** A conversation. */
export interface Session {
  readonly name: string;
  readonly user: User | undefined;
  /** The decisions on the calls that weren't allowed. */
  readonly refusals: Decision[];
}

const sessions = new AsyncLocalStorage<Session>();

/** Returns the innermost session, or an unnamed one. */
export function current(): Session {
  return sessions.getStore() ?? { name: "", user: undefined, refusals: [] };
}

/**
 * Names the conversation that the calls made inside `work` belong to, and its end user: an id, or an object with
 * one. Without a user, that of the enclosing session stays.
 */
export function session<T>(
  { name, user = current().user }: { name: string; user?: User | User["id"] | undefined },
  work: (session: Session) => T,
): T {
  const opened = { name, user: typeof user === "string" || typeof user === "number" ? { id: user } : user, refusals: [] };
  return sessions.run(opened, work, opened);
}

import type { Decision, User } from "./types.js";
import { decode, encode } from "./values.js";

const timeoutSeconds = 30;
const unavailable = "Sorry, this isn't available right now. Please try again later.";

/** The guard didn't allow something, or couldn't be asked. The message is for the model. */
export class Refused extends Error {
  override name = "Refused";
  readonly decision: Decision;
  /** What to tell the end user. */
  readonly userMessage: string;
  /** The HTTP status of a request that failed. */
  readonly status: number | undefined;

  constructor(message: string, decision: Partial<Decision> = {}, status?: number) {
    super(message);
    this.userMessage = decision.user_message ?? unavailable;
    const failure = { decision: "deny", rule: "guard-error", reason: message, message } as const;
    this.decision = { ...failure, operations: [], user_message: this.userMessage, ...decision };
    this.status = status;
  }
}

export interface ConnectionOptions {
  /** By default TRILOCK_URL, or else http://127.0.0.1:8787. */
  url?: string;
  key?: string;
}

/** Returns a request's route. The id may have come from an end user, so it stays one segment. */
export function approvalPath(requestId: string): string {
  if (!/^\w+$/.test(requestId)) throw new Refused("That is no request's id.", {}, 404);
  return `/v1/approvals/${requestId}`;
}

/** Holds a key. Whatever isn't a 200 is thrown as Refused. */
export class Connection {
  readonly #url: string;
  readonly #key: string;

  constructor(url: string | undefined, key: string) {
    this.#url = (url || process.env.TRILOCK_URL || "http://127.0.0.1:8787").replace(/\/+$/, "");
    this.#key = key.trim();
  }

  /** `wait` is how many seconds the server may hold the request. */
  post<T>(path: string, body: object, wait = 0): Promise<T> {
    return this.#send(path, wait, () => ({ method: "POST", body: encode(body) }));
  }

  get<T>(path: string, user?: User, wait = 0): Promise<T> {
    // fetch sends each character of a header as one byte.
    const named = user && { "Trilock-User": Buffer.from(encode(user)).toString("latin1") };
    return this.#send(path, wait, () => ({ headers: named }));
  }

  async #send<T>(path: string, wait: number, describe: () => RequestInit): Promise<T> {
    let response: Response, answer: Partial<Decision> & { error?: string };
    try {
      const request = describe();
      response = await fetch(this.#url + path, {
        ...request,
        headers: { ...request.headers, Authorization: `Bearer ${this.#key}`, "Content-Type": "application/json" },
        redirect: "error",
        signal: AbortSignal.timeout(Math.ceil((timeoutSeconds + wait) * 1000)),
      });
      answer = Object(decode(await response.text()));
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      throw new Refused(`Trilock couldn't be asked, so nothing is allowed: ${cause}`);
    }
    if (response.status !== 200) {
      const { error = response.status, ...decision } = answer;
      throw new Refused(`Trilock refused the request: ${error}`, decision, response.status);
    }
    return answer as T;
  }
}

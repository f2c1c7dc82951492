import { approvalPath, Connection, type ConnectionOptions, Refused } from "./connection.js";
import { current, session } from "./session.js";
import type { Approval, Decision, HeldCall, Program, RunResult, Scan } from "./types.js";
import { asJudged, asText } from "./values.js";

// Node's fetch gives up on a reply after five minutes.
const maxWait = 270;
const defaultRunSeconds = 30;

export interface GuardOptions extends ConnectionOptions {
  /** How many seconds a call waits for a person's approval before it is refused with the request's id. */
  wait?: number;
}

export interface ToolOptions {
  /** Throw Refused or ToolError in place of returning their text. */
  throws?: boolean;
  /** Picks the errors that go through uninspected, such as a framework's interrupts. An AbortError always does. */
  passes?: (error: unknown) => boolean;
}

/** A guarded tool threw. The message has been inspected; `cause` is the original. */
export class ToolError extends Error {
  override name = "ToolError";
}

type Guarded = (...parameters: never) => Promise<string>;

interface Tool {
  name: string;
  run(decision: Decision, args: object, rest: unknown[]): Promise<string>;
}

/** A connection to `trilock serve`. The key defaults to TRILOCK_KEY. */
export class Guard {
  readonly #server: Connection;
  readonly #wait: number;
  readonly #tools = new WeakMap<Guarded, Tool>();

  constructor({ url, key = process.env.TRILOCK_KEY, wait = 0 }: GuardOptions = {}) {
    if (!key) throw new Error("no key: set TRILOCK_KEY to the output of `trilock keys add AGENT`");
    this.#server = new Connection(url, key);
    this.#wait = checkedWait(wait);
  }

  /** Reports what the user typed. Returns its scan, with the message for the model as `text`. */
  async userInput(text: string): Promise<Scan & { text: string }> {
    const answer = await this.#post<Partial<Decision> & { scan: Scan; text: string }>("/v1/input", { text });
    if (answer.decision !== "allow") throw new Refused(answer.reason ?? "Trilock refused the message.", answer);
    return { ...answer.scan, text: answer.text };
  }

  /** Returns the agent's answer as the user may see it. */
  async answer(text: string): Promise<string> {
    return (await this.#post<{ text: string }>("/v1/answer", { text })).text;
  }

  /** Returns the decision if the call may run, and else throws Refused. If it has `arguments`, run the tool with those. */
  check(tool: string, args: object): Promise<Decision> {
    const call = { tool, arguments: args, wait: this.#wait };
    return this.#post<Decision>("/v1/check", call, this.#wait).then(allowed).catch(noteRefusal);
  }

  /**
   * Reports what an allowed call returned, or its Error, and returns the text for the model. The call's arguments
   * show whether the result is the user's own data.
   */
  async result(tool: string, decision: Decision, value: unknown, args: object = {}): Promise<string> {
    let ending: { text: string; failed: boolean };
    try {
      ending = { text: asText(value), failed: value instanceof Error };
    } catch (error) {
      ending = { text: `The tool ran, but its result can't be made into text: ${error}`, failed: true };
    }
    return (await this.#post<{ text: string }>("/v1/result", { id: decision.id, tool, arguments: args, ...ending })).text;
  }

  /**
   * Wraps a function so that it runs only when the server allows it. Its first parameter holds the model's arguments.
   * Any others, such as a framework's context, aren't sent. The result, the error or the refusal comes back as the
   * text for the model.
   */
  tool<A extends object, Rest extends unknown[] = []>(
    name: string,
    execute: (args: A, ...rest: Rest) => unknown,
    { throws = false, passes }: ToolOptions = {},
  ): (args: A, ...rest: Rest) => Promise<string> {
    if (execute.constructor.name.endsWith("GeneratorFunction")) {
      throw new TypeError("a result is inspected whole: return it rather than yield it");
    }
    const fail = (error: unknown) => {
      if (throws || !(error instanceof Refused)) throw error;
      return error.message;
    };
    const run = async (decision: Decision, args: A, rest: Rest) => {
      let value: unknown;
      try {
        value = await execute(args, ...rest);
      } catch (error) {
        if (passes?.(error) || (error instanceof Error && error.name === "AbortError")) throw error;
        value = error instanceof Error ? error : new Error(asText(error), { cause: error });
      }
      const text = await this.result(name, decision, value, args).catch((refusal: Error) =>
        fail(new Refused(`The tool ran, and its result is withheld. ${refusal.message}`)),
      );
      if (throws && value instanceof Error) throw new ToolError(text, { cause: value });
      return text;
    };
    const guarded = (args: A, ...rest: Rest) =>
      this.check(name, args).then((decision) => run(decision, asJudged(args, decision.arguments), rest), fail);
    this.#tools.set(guarded, { name, run });
    return guarded;
  }

  /** Runs a program in the server's sandbox, or throws Refused. */
  async run(program: Program): Promise<RunResult> {
    const wait = checkedWait(this.#wait + (program.timeout ?? defaultRunSeconds));
    const { result } = await this.#post<{ decision: Decision; result: RunResult }>(
      "/v1/run",
      { ...program, wait: this.#wait },
      wait,
    )
      .then(ifAllowed)
      .catch(noteRefusal);
    return result;
  }

  /** Returns a request's status and its held call, after up to `wait` seconds for its answer. */
  async approval(requestId: string, wait = 0): Promise<Approval> {
    return this.#server.get(`${approvalPath(requestId)}?wait=${checkedWait(wait)}`, current().user, wait);
  }

  /**
   * Runs a held call exactly as it was approved, and returns the text for the model. `tools` come from this guard's
   * `tool`, and `rest` are their further parameters. It throws Refused if the request isn't approved, is another
   * user's, or has been resumed before.
   */
  async resume(requestId: string, tools: Guarded[], ...rest: unknown[]): Promise<string> {
    // Resuming spends the approval, so first make sure that the call can be run.
    const { held } = await this.approval(requestId).catch(noteRefusal);
    const tool = tools.map((guarded) => this.#tools.get(guarded)).find((known) => known?.name === held?.tool);
    if (held && !tool) throw new Error(`the held call is of ${held.tool}, which isn't among the tools`);

    const body = { user: current().user, wait: this.#wait };
    const { decision, call } = await this.#server
      .post<{ decision: Decision; call: HeldCall }>(`${approvalPath(requestId)}/resume`, body, this.#wait)
      .then(ifAllowed)
      .catch(noteRefusal);
    return session({ name: call.session ?? "", user: call.user }, () => tool!.run(decision, call.arguments ?? {}, rest));
  }

  #post<T>(path: string, body: object, wait = 0): Promise<T> {
    const { name, user } = current();
    return this.#server.post(path, { ...body, session: name, user }, wait);
  }
}

function checkedWait(seconds: number): number {
  if (seconds >= 0 && seconds <= maxWait) return seconds;
  throw new RangeError(`a request may wait from 0 to ${maxWait} seconds, and not ${seconds}`);
}

function allowed(decision: Decision): Decision {
  if (decision.decision !== "allow") throw new Refused(decision.message ?? "Trilock gave no decision.", decision);
  return decision;
}

function ifAllowed<T extends { decision: Decision }>(answer: T): T {
  allowed(Object(answer.decision));
  return answer;
}

function noteRefusal(error: unknown): never {
  if (error instanceof Refused) current().refusals.push(error.decision);
  throw error;
}

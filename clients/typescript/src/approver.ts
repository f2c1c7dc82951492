import { approvalPath, Connection, type ConnectionOptions } from "./connection.js";
import type { Answer, ApprovalRequest } from "./types.js";

/** The client for a person who answers requests. The key defaults to TRILOCK_APPROVER_KEY. */
export class Approver {
  readonly #server: Connection;

  constructor({ url, key = process.env.TRILOCK_APPROVER_KEY }: ConnectionOptions = {}) {
    if (!key) throw new Error("no key: set TRILOCK_APPROVER_KEY to the output of `trilock keys add NAME --approver`");
    this.#server = new Connection(url, key);
  }

  /** Returns the requests that this person may answer, oldest first. */
  async waiting(): Promise<ApprovalRequest[]> {
    return (await this.#server.get<{ approvals: ApprovalRequest[] }>("/v1/approvals")).approvals;
  }

  /** Answers a request, or throws Refused. A denial's reason goes to the model. */
  async answer(requestId: string, answer: Answer, reason = ""): Promise<ApprovalRequest> {
    return this.#server.post(approvalPath(requestId), { answer, reason });
  }
}

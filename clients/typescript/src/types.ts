// The server's JSON, as its openapi.yaml describes it.

/** The end user, with any attributes that the policy reads. */
export interface User {
  id: string | number;
  [attribute: string]: unknown;
}

export interface Decision {
  decision: "allow" | "ask" | "deny";
  rule: string;
  reason: string;
  operations: string[];
  /** What to tell the model. */
  message: string;
  /** For a call that isn't allowed: what to tell the end user. */
  user_message?: string;
  /** Set where the call held stand-ins. Run the tool with these. */
  arguments?: Record<string, unknown>;
  /** The policy change that allows the call. */
  fix?: string;
  /** Names the audit record. */
  id?: string;
  /** Names the request that a person can answer. */
  request_id?: string;
  approved_by?: string;
  /** Seconds until a rate or quota has room. */
  retry_after?: number;
}

export interface Scan {
  injection: boolean;
  suspicious: boolean;
  score: number;
  /** Offsets count the bytes of the text in UTF-8. */
  findings: { type: string; severity: "low" | "medium" | "high"; start: number; end: number }[];
}

export type Answer = "once" | "always" | "deny";
export type Status = "pending" | "approved" | "denied" | "expired";

/** A call exactly as the agent made it. */
export interface HeldCall {
  tool: string;
  arguments?: Record<string, unknown>;
  cwd?: string;
  session?: string;
  user?: User;
}

/** A request as its agent sees it. */
export interface Approval {
  id: string;
  status: Status;
  expires: string;
  /** The approver's. */
  reason?: string;
  /** Kept until the request is spent or expires. */
  held?: HeldCall;
}

/** A request as an approver sees it. */
export interface ApprovalRequest {
  id: string;
  status: Status;
  /** The fields of an audit record. */
  call: { agent: string; tool: string; user?: string; arguments?: unknown; [field: string]: unknown };
  /** What "always" would allow. With none, it isn't offered. */
  scopes: string[];
  approvers?: string[];
  expires: string;
  answer?: Answer;
  answered_by?: string;
  reason?: string;
  used: boolean;
}

/** A file in the sandbox's folder. */
export type SandboxFile = { path: string; text: string; base64?: never } | { path: string; base64: string; text?: never };

export interface Program {
  command: string[];
  files?: SandboxFile[];
  stdin?: string;
  /** In seconds. */
  timeout?: number;
}

export interface RunResult {
  status: number;
  stdout: string;
  stderr: string;
  timed_out: boolean;
  truncated: boolean;
  /** Those that are new or changed. */
  files: SandboxFile[];
  notes: string[];
}

openapi: 3.0.3
info:
  title: Trilock decision API
  version: "1"
  description: >-
    Check a call, run the tool only if the decision is allow, then report its result.
    Treat any other answer, and no answer, as a denial. A key fixes the agent's name and role.
    A W3C traceparent header becomes the trace id in the audit log.
security: [{key: []}]
paths:
  /v1/check:
    post:
      operationId: check
      summary: Judge a call, count it against the quotas and record it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [tool]
              properties:
                tool: {type: string}
                arguments: {description: "The call's JSON object, or a string that holds it."}
                session: {$ref: "#/components/schemas/Session"}
                user: {$ref: "#/components/schemas/User"}
                cwd: {type: string, description: "Where relative paths start, on the server's file system."}
                wait: {type: number, description: "Seconds to wait for a person, 600 at most."}
                agent: {type: string, description: "If given, it must be the key's."}
                role: {type: string, description: "If given, it must be the key's."}
      responses:
        "200":
          description: The decision.
          content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals:
    get:
      operationId: approvals
      summary: With an approver's key, list the waiting requests that this person may answer, oldest first.
      responses:
        "200":
          description: The requests.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [approvals]
                properties:
                  approvals: {type: array, items: {$ref: "#/components/schemas/Request"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}/resume:
    post:
      operationId: resume
      summary: Check the call that one of this agent's requests holds. On allow, run it; that happens only once.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                user: {$ref: "#/components/schemas/User"}
                wait: {type: number, description: "Seconds to wait for the answer, 600 at most."}
      responses:
        "200":
          description: The decision, and the call unless the request had closed.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [decision]
                properties:
                  decision: {$ref: "#/components/schemas/Decision"}
                  call: {$ref: "#/components/schemas/HeldCall"}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}:
    post:
      operationId: answerApproval
      summary: >-
        With an approver's key, answer a request. The status is 403 for someone outside its group or for the requester,
        409 once it is closed, and 422 for always where that isn't offered.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [answer]
              properties:
                answer: {type: string, enum: [once, always, deny]}
                reason: {type: string, description: "Up to 2,000 bytes. That of a denial goes to the model."}
      responses:
        "200":
          description: The answer was taken.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Request"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: approval
      summary: Wait for the answer to one of this agent's requests. Once it is approved, resume it or check the same call again.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: wait, in: query, description: "Seconds to wait, 600 at most.", schema: {type: number, default: 0}}
      responses:
        "200":
          description: The request's state.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [id, status, expires]
                properties:
                  id: {type: string}
                  status: {type: string, enum: [pending, approved, denied, expired]}
                  expires: {type: string, format: date-time}
                  reason: {type: string, description: "The approver's."}
                  held: {$ref: "#/components/schemas/HeldCall"}
        default: {$ref: "#/components/responses/Error"}
  /v1/result:
    post:
      operationId: result
      summary: Report a tool's result, and get the text for the model.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [tool, text]
              properties:
                id: {type: string, description: "The decision's id. With it, the audit log records how the call ended."}
                tool: {type: string}
                text: {type: string}
                arguments: {type: object, description: "The call's. They show whether the result is the user's own data, or a local file."}
                failed: {type: boolean}
                session: {$ref: "#/components/schemas/Session"}
                user: {$ref: "#/components/schemas/User"}
      responses:
        "200":
          description: The inspected result.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [text, redacted, redactions, scan]
                properties:
                  text: {type: string, description: Redacted and marked as outside content.}
                  redacted: {type: string, description: Only redacted.}
                  redactions: {$ref: "#/components/schemas/Counts"}
                  scan: {$ref: "#/components/schemas/Scan"}
        default: {$ref: "#/components/responses/Error"}
  /v1/input:
    post:
      operationId: input
      summary: Report what the user typed. Data flow trusts the values in it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [text]
              properties:
                text: {type: string}
                session: {$ref: "#/components/schemas/Session"}
                user: {$ref: "#/components/schemas/User"}
      responses:
        "200":
          description: The scan. The decision is deny only under a policy that refuses flagged input.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [decision, scan]
                properties:
                  decision: {type: string, enum: [allow, deny]}
                  rule: {type: string}
                  reason: {type: string}
                  user_message: {type: string, description: "For a refused message: what to tell the end user."}
                  scan: {$ref: "#/components/schemas/Scan"}
                  text: {type: string, description: "The message for the model: with stand-ins for personal data, where the policy has them."}
        default: {$ref: "#/components/responses/Error"}
  /v1/answer:
    post:
      operationId: filterAnswer
      summary: Get the agent's answer as the user may see it. Secrets and other people's personal data are hidden.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [text]
              properties:
                text: {type: string}
                session: {$ref: "#/components/schemas/Session"}
                user: {$ref: "#/components/schemas/User"}
      responses:
        "200":
          description: The answer, with the user's real values in place of their stand-ins.
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [text], properties: {text: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/scan:
    post:
      operationId: scan
      summary: Look for prompt injections. Nothing is recorded.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [text]
              properties:
                text: {type: string}
                channel: {type: string, enum: [user, tool], default: tool}
      responses:
        "200":
          description: The scan.
          content: {application/json: {schema: {$ref: "#/components/schemas/Scan"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/redact:
    post:
      operationId: redact
      summary: Hide secrets and personal data. Nothing is recorded.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [text]
              properties:
                text: {type: string}
                hide: {type: string, enum: [secrets, personal, all, none], default: all}
      responses:
        "200":
          description: The redacted text.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [text, redactions]
                properties:
                  text: {type: string}
                  redactions: {$ref: "#/components/schemas/Counts"}
        default: {$ref: "#/components/responses/Error"}
  /v1/run:
    post:
      operationId: run
      summary: >-
        Run code in a throw-away sandbox that has no network and none of the server's files. The key's role needs the
        permission code:run. After an approval, send the same request again. The status is 503 if no sandbox can start.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: {type: array, minItems: 1, items: {type: string}, description: "A program and its arguments, with no shell."}
                files: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/File"}, description: 32 MiB in all at most.}
                stdin: {type: string}
                timeout: {type: number, minimum: 0, description: "Seconds, up to the policy's sandbox.timeout, which is 30 by default."}
                wait: {type: number, description: "Seconds to wait for a person, 600 at most."}
                session: {$ref: "#/components/schemas/Session"}
                user: {$ref: "#/components/schemas/User"}
      responses:
        "200":
          description: The decision, and the result if the code was allowed to run.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [decision]
                properties:
                  decision: {$ref: "#/components/schemas/Decision"}
                  result:
                    type: object
                    additionalProperties: false
                    required: [status, stdout, stderr, timed_out, truncated, files, notes]
                    properties:
                      status: {type: integer, description: "The exit status, or 124 after a time-out."}
                      stdout: {type: string}
                      stderr: {type: string}
                      timed_out: {type: boolean}
                      truncated: {type: boolean, description: Output past the policy's sandbox.max_output_kb was dropped.}
                      files: {type: array, items: {$ref: "#/components/schemas/File"}, description: Those that are new or changed.}
                      notes: {type: array, items: {type: string}, description: "Sentences on limits that were hit, and files left out."}
        default: {$ref: "#/components/responses/Error"}
  /v1/policy:
    get:
      operationId: policy
      summary: The key's name and role, and the policy's sections that judge calls. Hooks and MCP proxies with --server use it.
      responses:
        "200":
          description: The terms.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [agent, role, version, policy]
                properties:
                  agent: {type: string}
                  role: {type: string}
                  version: {type: string, description: The policy's hash.}
                  policy: {type: object}
        default: {$ref: "#/components/responses/Error"}
  /v1/relay:
    post:
      operationId: relay
      summary: Takes in the records of a hook or MCP proxy with --server. Its format is theirs alone.
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: The outcome., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: health
      summary: Whether the server can write to its store.
      security: []
      responses:
        "200":
          description: It can.
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: From `trilock keys add AGENT`.}
  responses:
    Error:
      description: The request failed, which is a denial.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [error, decision]
            properties:
              error: {type: string}
              decision: {type: string, enum: [deny]}
              rule: {type: string}
              user_message: {type: string, description: "With rule, only where a held call isn't found."}
  schemas:
    User:
      type: object
      description: The end user whom the agent serves, with any attributes that the policy reads. The header Trilock-User can name one too.
      required: [id]
      properties:
        id: {oneOf: [{type: string}, {type: number}]}
    File:
      type: object
      description: A file in the folder where the command starts.
      additionalProperties: false
      required: [path]
      oneOf: [{required: [text]}, {required: [base64]}]
      properties:
        path: {type: string, description: "Relative, with forward slashes and no `..`."}
        text: {type: string}
        base64: {type: string, format: byte}
    HeldCall:
      type: object
      description: A call exactly as the agent made it. It is kept until its request is spent or expires.
      additionalProperties: false
      required: [tool]
      properties:
        tool: {type: string}
        arguments: {type: object}
        cwd: {type: string}
        session: {type: string}
        user: {$ref: "#/components/schemas/User"}
    Request:
      type: object
      additionalProperties: false
      required: [id, status, call, scopes, expires, used]
      properties:
        id: {type: string}
        status: {type: string, enum: [pending, approved, denied, expired]}
        call: {type: object, description: "The call as approvers see it, with the fields of an audit record."}
        scopes: {type: array, items: {type: string}, description: "What always would allow. With none, it isn't offered."}
        approvers: {type: array, items: {type: string}, description: The groups that whoever answers must be in.}
        expires: {type: string, format: date-time}
        answer: {type: string, enum: [once, always, deny]}
        answered_by: {type: string}
        reason: {type: string}
        used: {type: boolean, description: Whether the agent has spent the answer.}
    Session:
      type: string
      description: Names one of this agent's conversations. It defaults to the Trilock-Session header, and then to "default".
    Counts: {type: object, description: "How many values of each kind were hidden.", additionalProperties: {type: integer}}
    Decision:
      type: object
      additionalProperties: false
      required: [decision, rule, reason, operations, message]
      properties:
        decision: {type: string, enum: [allow, ask, deny]}
        would: {type: string, enum: [ask, deny], description: "A stricter verdict that observe mode didn't enforce."}
        rule: {type: string}
        reason: {type: string}
        operations: {type: array, items: {type: string}}
        message: {type: string, description: What to tell the model.}
        user_message: {type: string, description: "For a call that isn't allowed: what to tell the end user."}
        arguments: {type: object, description: "Set where the call held stand-ins. Run the tool with these."}
        fix: {type: string, description: "For the person: the policy change that allows the call."}
        id: {type: string, description: Names the audit record.}
        request_id: {type: string, description: Names the request that a person can answer.}
        approved_by: {type: string}
        retry_after: {type: number, description: Seconds until a rate or quota has room.}
    Scan:
      type: object
      additionalProperties: false
      required: [injection, suspicious, score, findings]
      properties:
        injection: {type: boolean, description: A finding is high.}
        suspicious: {type: boolean, description: A finding is medium or high.}
        score: {type: number}
        findings:
          type: array
          items:
            type: object
            required: [type, severity, start, end]
            properties:
              type: {type: string}
              severity: {type: string, enum: [low, medium, high]}
              start: {type: integer, description: A byte offset in the UTF-8 text.}
              end: {type: integer}

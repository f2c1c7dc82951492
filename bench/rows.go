//go:build linux

package main

func rows() []row {
	english, chinese, oneLine := source.english, source.chinese, source.oneLineJSON
	return []row{
		{id: "library/plain", work: "Judge a call with no argument", size: 50, unit: "rules", programs: []program{plainCheck}},
		{id: "library/rules", work: "Judge a call by rules with a condition", size: 50, unit: "rules", programs: []program{ruleCheck, cedar, opa}},
		{id: "library/shell", work: "Judge a shell script", size: 1, unit: "command", programs: []program{checks(scripts), safetyNetLibrary}},
		{id: "library/sqlite", work: "Judge a SQLite query", size: 1, unit: "SELECT", programs: []program{checks(queries("sqlite"))}},
		{id: "library/postgres", work: "Judge a PostgreSQL query", size: 1, unit: "SELECT", programs: []program{checks(queries("postgres"))}},
		{id: "library/mysql", work: "Judge a MySQL query", size: 1, unit: "SELECT", programs: []program{checks(queries("mysql"))}},
		{id: "library/rows", work: "Judge a PostgreSQL query by row rules", size: 1, unit: "SELECT", programs: []program{rowCheck, plainQueryCheck}},
		{id: "library/paths", work: "Judge paths", size: 1, unit: "path", programs: []program{checks(lists("read_all", "paths", source.path))}},
		{id: "library/urls", work: "Judge URLs", size: 1, unit: "URL", programs: []program{checks(lists("fetch_all", "urls", source.url))}},
		{id: "library/redact", work: "Redact English", size: 2000, unit: "B", programs: append(redactors(english), presidioLibrary, llmGuardSecrets)},
		{id: "library/redact-zh", work: "Redact Chinese", size: 10_000, unit: "B", programs: redactors(chinese)},
		{id: "library/redact-json", work: "Redact one line of JSON", size: 10_000, unit: "B", programs: redactors(oneLine)},
		{id: "library/scan", work: "Scan English", size: 10_000, unit: "B", programs: append(scanners(english), stackOneScanner, llmGuardScanner)},
		{id: "library/scan-zh", work: "Scan Chinese", size: 10_000, unit: "B", programs: scanners(chinese)},
		{id: "library/scan-json", work: "Scan one line of JSON", size: 10_000, unit: "B", programs: scanners(oneLine)},
		{id: "library/scan-code", work: "Scan Go source", size: 10_000, unit: "B", programs: scanners(source.code)},
		{id: "library/run", work: "Judge, record, and inspect the result", size: 10_000, unit: "B", programs: []program{onTexts("Trilock", english, library("run"))}},
		{id: "library/record", work: "Record calls from 64 callers", size: 10_000, unit: "calls", rate: true, programs: []program{recording}},

		{id: "cli/check", work: "`check --jsonl`", size: 100, unit: "calls", programs: []program{checkCommand}},
		{id: "cli/replay", work: "`replay --jsonl`, one session of 1 KB results", size: 10, unit: "calls", programs: []program{replayCommand}},
		{id: "cli/scan", work: "`scan --jsonl`", size: 100_000, unit: "B", programs: []program{scanCommand}},
		{id: "cli/redact", work: "`redact`", size: 100_000, unit: "B", programs: []program{redactCommand, gitleaksCommand}},
		{id: "cli/demo", work: "`demo`", programs: []program{demoCommand}},
		{id: "cli/chat", work: "A step of `chat` that reads a 2 KB file", size: 5, unit: "steps", programs: []program{chatSteps}},
		{id: "cli/undo", work: "`undo` of one edit", size: 200, unit: "files", programs: []program{undoCommand}},
		{id: "cli/doctor", work: "`doctor`", size: 10_000, unit: "records", programs: []program{doctorCommand}},

		{id: "hook/read", work: "Hook before a read-only command", size: 1, unit: "command", programs: []program{before("Trilock", readingScript, claudeHook), safetyNetHook(readingScript), emptyHook}},
		{id: "hook/rules", work: "The same, by the policy's size", size: 5, unit: "rules", programs: []program{rulesHook, emptyHook}},
		{id: "hook/stored", work: "The same, by the log's size", size: 10_000, unit: "records", programs: []program{storedHook}},
		{id: "hook/powershell", work: "The same in PowerShell", size: 1, unit: "command", programs: []program{before("Trilock", powerShellScript, claudeHook)}},
		{id: "hook/source", work: "Hook after reading a source file", size: 10_000, unit: "B", programs: []program{after(fileRead, ""), hookBefore}},
		{id: "hook/result", work: "Hook after a command that prints prose and a secret", size: 10_000, unit: "B", programs: []program{after(leakyOutput, "REDACTED")}},
		{id: "hook/edit", work: "Hook before an edit, which saves the file", size: 200, unit: "files", programs: []program{editHook}},
		{id: "hook/checkpoint", work: "Hook before a program, which saves the project", size: 200, unit: "files", programs: []program{checkpointHook}},
		{id: "hook/mix", work: "Both hooks of a call, in the recorded runs' mix", size: 200, unit: "files", programs: []program{mixedHooks}},

		{id: "mcp/small", work: "Added to an MCP call that reads", size: 100, unit: "B", programs: []program{mcpProxy(policy)}},
		{id: "mcp/large", work: "The same", size: 10_000, unit: "B", programs: []program{mcpProxy(policy)}},
		{id: "mcp/changes", work: "Added to one that changes something, and so waits for the disk", size: 100, unit: "B", programs: []program{mcpProxy(changingLookup)}},
		{id: "mcp/gateway", work: "Added to a call by the MCP gateway", size: 100, unit: "B", programs: []program{mcpGateway}},

		{id: "api/check", work: "`/v1/check`", size: 1, unit: "command", programs: []program{route("/v1/check", checkBody, allowed)}},
		{id: "api/observe", work: "The same, observing a denial", size: 1, unit: "command", programs: []program{observedCheck}},
		{id: "api/users", work: "`/v1/check` under a limit for each user", size: 100, unit: "users", programs: []program{limitedUsers}},
		{id: "api/run", work: "`/v1/run`, with a file in and out", size: 1000, unit: "B", programs: []program{codeRun}},
		{id: "api/result", work: "`/v1/result`", size: 10_000, unit: "B", programs: []program{route("/v1/result", resultBody, `"text"`)}},
		{id: "api/load", work: "`/v1/check` under load, SQLite", size: 2, unit: "connections", rate: true, programs: []program{loadOnSQLite}},
		{id: "api/postgres", work: "The same, two servers on PostgreSQL", size: 2, unit: "connections", rate: true, programs: []program{loadOnPostgres}},
		{id: "api/python", work: "Added to a call by the Python client", size: 1000, unit: "B", programs: []program{pythonClient}},

		{id: "console/activity", work: "Activity, for one agent", size: 10_000, unit: "records", programs: []program{console("records?agent=agent3", `"next"`)}},
		{id: "console/overview", work: "Overview of the last day", size: 10_000, unit: "records", programs: []program{console("overview?period=24h", `"agent3"`)}},

		{id: "gateway/chat", work: "Added to a chat completion with a tool call", size: 2000, unit: "B", programs: gateways(chatWithTool)},
		{id: "gateway/stream", work: "Added to a stream of 20 chunks", size: 2000, unit: "B", programs: gateways(chatStream)},
		{id: "gateway/responses", work: "Added to a Responses request", size: 2000, unit: "B", programs: gateways(responses)},
		{id: "gateway/messages", work: "Added to a Messages request", size: 2000, unit: "B", programs: gateways(messages)},
		{id: "gateway/thinking", work: "Added to a chat completion that takes the model 200 ms", size: 2000, unit: "B", programs: gateways(slowChat)},
		{id: "gateway/stand-ins", work: "The same, with stand-ins for personal data", size: 2000, unit: "B", programs: []program{viaTrilock(slowChat, "redact: {stand_ins: true}\n")}},
		{id: "gateway/embeddings", work: "Added to a request for embeddings", size: 2000, unit: "B", programs: []program{viaTrilock(embeddings, "")}},
		{id: "gateway/open", work: "Open streams and hold them", size: 10, unit: "streams", programs: []program{openStreams}},

		{id: "sandbox/host", work: "`run -- true`, host tier", programs: []program{tier("host")}},
		{id: "sandbox/process", work: "`run -- true`, process tier", size: 200, unit: "files", programs: []program{tier("process"), bubblewrap, codexSandbox, srt}},
		{id: "sandbox/session", work: "A later command of an agent's session", size: 200, unit: "files", programs: []program{laterCommand, bubblewrap}},
		{id: "sandbox/container", work: "`run -- true`, container tier", size: 200, unit: "files", programs: []program{tier("container"), dockerRun}},
		{id: "sandbox/microvm", work: "`run -- true`, microVM tier", programs: []program{tier("microvm")}},

		{id: "audit/list", work: "`audit --agent`", size: 10_000, unit: "records", programs: []program{audit("agent3", "--agent", "agent3")}},
		{id: "audit/search", work: "`audit --search`, no match", size: 10_000, unit: "records", programs: []program{audit("", "--json", "--search", "no such text")}},
		{id: "audit/verify", work: "`audit verify`", size: 10_000, unit: "records", programs: []program{audit("is intact", "verify")}},
		{id: "audit/diff", work: "`diff`", size: 10_000, unit: "records", programs: []program{diffCommand}},
		{id: "audit/learn", work: "`learn`", size: 10_000, unit: "records", programs: []program{learnCommand}},
		{id: "audit/export", work: "`audit export`", size: 10_000, unit: "records", programs: []program{audit(`"hash"`, "export")}},
	}
}

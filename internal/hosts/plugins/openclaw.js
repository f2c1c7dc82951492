
// A sender's id is unique only within a channel.
function userOf({ channel, senderId, senderIsOwner } = {}) {
  if (!senderId) return senderIsOwner ? { id: "owner", owner: true } : undefined;
  return { id: `${channel}:${senderId}`, channel, sender: senderId, owner: senderIsOwner === true };
}

export default {
  id: "trilock",
  register(api) {
    // Trilock keeps a session for each user, and only some events name the sender. So each run's is remembered.
    const users = (globalThis.trilockUsers ??= new Map());
    const about = ({ runId, sessionId, sessionKey, agentId }) => ({
      session_id: sessionId ?? sessionKey,
      cwd: api.runtime.agent.resolveAgentWorkspaceDir(api.config, agentId),
      user: users.get(runId),
    });
    // An `exec` of code is no shell command. The calls that the code makes come here too.
    const call = (event, tool_input, context) => (
      { ...about(context), tool_use_id: event.toolCallId, tool_name: event.toolKind ?? event.toolName, tool_input });

    api.on("before_agent_run", async (event, context) => {
      users.set(context.runId, userOf({ ...context, ...event, channel: context.channel ?? context.messageProvider }));
      const answer = await judge({ ...about(context), hook_event_name: "prompt", prompt: event.prompt });
      return answer.decision ? { outcome: "block", reason: answer.reason, message: answer.reason } : { outcome: "pass" };
    });
    api.on("agent_end", (_, context) => void users.delete(context.runId));
    // The lowest priority has the last word on the arguments.
    api.on("before_tool_call", async (event, context) => {
      if (!users.get(context.runId) && context.runId) users.set(context.runId, userOf(context.requester));
      const { decision, reason, input } = await judge({ ...call(event, event.params, context), hook_event_name: "before" });
      if (decision === "deny") return { block: true, blockReason: reason };
      const question = { title: "Trilock", description: reason?.slice(0, 500), allowedDecisions: ["allow-once", "deny"] };
      return { params: input, requireApproval: decision && question };
    }, { priority: -1000 });
    api.registerAgentToolResultMiddleware(async (event, context) => {
      const content = await inspect({ ...call(event, event.args, context), failed: event.isError }, event.result.content);
      return { result: { ...event.result, content } };
    }, { runtimes: ["openclaw", "codex"] });
  },
};

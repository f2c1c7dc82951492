
export const Trilock = async ({ client, directory }) => {
  const call = ({ sessionID, callID, tool }, tool_input) => (
    { session_id: sessionID, cwd: directory, tool_use_id: callID, tool_name: tool, tool_input });

  async function admit(event) {
    const answer = await judge(event);
    if (answer.notice) client.tui.showToast({ body: { message: answer.notice, variant: "warning" } }).catch(() => {});
    if (answer.decision) throw new Error(answer.reason);
    return answer;
  }

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const prompt = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text).join("\n");
      await admit({ hook_event_name: "prompt", session_id: sessionID, cwd: directory, prompt });
    },
    "tool.execute.before": async (input, { args }) => {
      Object.assign(args, (await admit({ ...call(input, args), hook_event_name: "before" })).input);
    },
    "tool.execute.after": async (input, result) => {
      if (!result) return;
      const blocks = await inspect(call(input, input.args), result.content ?? [{ text: result.output }]);
      if (result.content) result.content = blocks;
      else result.output = blocks.map((block) => block.text).join("\n\n");
    },
  };
};

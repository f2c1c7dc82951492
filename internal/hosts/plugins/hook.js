// Written by `trilock init`, which also removes it. It hands each event to Trilock's hook.
import { exec } from "node:child_process";

const hook = COMMAND;
const failure = "Trilock blocked this, because its hook failed. ";

// Any failure is a denial. The time-out is shorter than the host's own.
function judge(event) {
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT, killSignal: "SIGKILL", maxBuffer: Infinity };
    const child = exec(hook, options, (error, answer, complaint) => {
      try {
        if (error) throw error;
        resolve(JSON.parse(answer));
      } catch {
        resolve({ decision: "deny", reason: complaint.startsWith("Trilock") ? complaint : failure + complaint });
      }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
}

// Returns a result's blocks as the model may see them.
async function inspect(event, blocks) {
  const textOf = (block) => block.text ?? block.resource?.text;
  const tool_response = blocks.map(textOf).filter(Boolean).join("\n");
  const answer = await judge({ ...event, hook_event_name: "after", tool_response });
  const text = answer.output ?? answer.reason;
  if (text !== undefined) blocks = [{ type: "text", text }, ...blocks.filter((block) => textOf(block) === undefined)];
  return answer.label ? [...blocks, { type: "text", text: answer.label }] : blocks;
}

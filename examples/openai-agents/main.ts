// Guard a tool of the OpenAI Agents SDK.

import { readFile } from "node:fs/promises";
import { Agent, run, tool } from "@openai/agents";
import { Guard } from "trilock";
import { z } from "zod";

const guard = new Guard();

const read = tool({
  name: "read_file",
  description: "Return a file's text.",
  parameters: z.object({ path: z.string() }),
  execute: guard.tool("read_file", ({ path }) => readFile(path, "utf8")),
});

const question = await guard.userInput(process.argv[2] ?? "");
const { finalOutput } = await run(new Agent({ name: "reader", tools: [read] }), question.text);
console.log(await guard.answer(finalOutput ?? ""));

// Guard a tool of the Vercel AI SDK.

import { readFile } from "node:fs/promises";
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, tool } from "ai";
import { Guard } from "trilock";
import { z } from "zod";

const guard = new Guard();

const read_file = tool({
  description: "Return a file's text.",
  inputSchema: z.object({ path: z.string() }),
  execute: guard.tool("read_file", ({ path }) => readFile(path, "utf8")),
});

const question = await guard.userInput(process.argv[2] ?? "");
const model = openai.chat("gpt-4.1-mini");
const { text } = await generateText({ model, tools: { read_file }, prompt: question.text, stopWhen: isStepCount(5) });
console.log(await guard.answer(text));

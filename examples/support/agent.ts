// The support agent on the Vercel AI SDK, guarded by the TypeScript client.

import { createInterface } from "node:readline";
import { DatabaseSync } from "node:sqlite";
import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, type ModelMessage, tool } from "ai";
import { Guard, Refused, session } from "trilock";
import { z } from "zod";

const guard = new Guard();
const database = new DatabaseSync("shop.db");
const histories = new Map<string, ModelMessage[]>();

/** The tools for one customer, whom the application has signed in. They check nothing themselves. */
function shop(customer: string) {
  return {
    query: guard.tool("query", ({ sql }: { sql: string }) => database.prepare(sql).all()),
    refund: guard.tool("refund", ({ item, amount }: { item: string; amount: number }) => {
      database.prepare("INSERT INTO refunds VALUES (?, ?, ?)").run(customer, item, amount);
      return `Refunded ${amount}.`;
    }),
    sendSms: guard.tool("send_sms", ({ phone, text }: { phone: string; text: string }) => {
      database.prepare("INSERT INTO texts VALUES (?, ?, ?)").run(customer, phone, text);
      return `Sent to ${phone}.`;
    }),
  };
}

async function reply(customer: string, event: { text: string } | { resume: string }): Promise<string> {
  const { query, refund, sendSms } = shop(customer);
  const messages = histories.get(customer) ?? [];
  if ("resume" in event) {
    const result = await guard.resume(event.resume, [query, refund, sendSms]);
    messages.push({ role: "user", content: `The held call has run. ${result}` });
  } else {
    messages.push({ role: "user", content: (await guard.userInput(event.text)).text });
  }
  const run = await generateText({
    model: openai.chat("gpt-4.1-mini"),
    instructions: `You are a shop's support agent. The customer's id is ${customer}.`,
    messages,
    stopWhen: isStepCount(5),
    tools: {
      query: tool({
        description: "Run SQLite on orders(customer, item, price, phone, address).",
        inputSchema: z.object({ sql: z.string() }),
        execute: query,
      }),
      refund: tool({
        description: "Refund an amount to the customer.",
        inputSchema: z.object({ item: z.string(), amount: z.number() }),
        execute: refund,
      }),
      send_sms: tool({
        description: "Send a text message.",
        inputSchema: z.object({ phone: z.string(), text: z.string() }),
        execute: sendSms,
      }),
    },
  });
  histories.set(customer, [...messages, ...run.responseMessages]);
  return guard.answer(run.text);
}

for await (const line of createInterface(process.stdin)) {
  const event = JSON.parse(line);
  await session({ name: "chat", user: event.user }, async ({ refusals }) => {
    const answer = await reply(event.user.id, event).catch((error: unknown) => {
      if (error instanceof Refused) return error.userMessage;
      throw error;
    });
    console.log(JSON.stringify({ answer, refusals }));
  });
}

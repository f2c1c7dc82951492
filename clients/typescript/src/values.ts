// JavaScript's values as JSON and as text, and back.

const { rawJSON } = JSON as unknown as { rawJSON(digits: string): unknown };

/** Writes JSON, without hiding from the guard what JSON.stringify would turn into `{}` or `null`. */
export function encode(value: unknown): string {
  return JSON.stringify(value, (key, member: unknown) => {
    if (typeof member === "number" && !Number.isFinite(member)) throw new TypeError(`${key} is ${member}`);
    return plain(member);
  });
}

function plain(value: unknown): unknown {
  if (typeof value === "bigint") return rawJSON(String(value));
  if (value instanceof Set) return [...value];
  if (value instanceof Map) return Object.fromEntries(value);
  return value;
}

/** Reads JSON. A whole number that would be rounded becomes a bigint. */
export function decode(text: string): unknown {
  return JSON.parse(text, (_key, value: unknown, context?: { source?: string }) => {
    const digits = context?.source ?? "";
    return /^-?\d+$/.test(digits) && !Number.isSafeInteger(value) ? BigInt(digits) : value;
  });
}

/** Returns a tool's result or error as a model would read it. */
export function asText(value: unknown): string {
  if (value instanceof Uint8Array) return new TextDecoder().decode(value);
  if (typeof value === "string" || value instanceof Error) return String(value).toWellFormed();
  return JSON.stringify(value ?? null, (_key, member: unknown) => plain(member));
}

/** Returns the arguments as they were judged. Those that didn't change keep their types, such as Date. */
export function asJudged<A extends object>(given: A, judged: Record<string, unknown> = {}): A {
  const changed = Object.entries(judged).filter(([name, value]) => encode(value) !== encode(given[name as keyof A]));
  return changed.length === 0 ? given : { ...given, ...Object.fromEntries(changed) };
}

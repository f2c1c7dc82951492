// The guard writes its reasons in English. They are translated here by their formats, so that old records are too.
import { gloss, isChinese } from "./language.js";
import { clauses, sentences } from "./zh-reasons.js";

const verb = /%[.\d]*[sdqvf]/;
const quoted = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

/** A value at the very start must not swallow the sentence before it. */
function compile([format, translation], end, flags) {
  const literals = format.split(verb).map(quoted);
  const slot = (index) => (index === 1 && !literals[0] ? "((?:(?!\\. ).){1,400}?)" : "(.{1,600}?)");
  const source = literals.map((literal, index) => (index ? slot(index) : "") + literal).join("");
  return { pattern: new RegExp(source + end, flags), translation, weight: literals.join("").length };
}

const compileAll = (table, end) =>
  isChinese ? Object.entries(table).map((entry) => compile(entry, entry[0].endsWith(")") ? "$" : end, "sy")).sort((a, b) => b.weight - a.weight) : [];

const sentenceForms = compileAll(sentences, "(?: |$)");
const clauseForms = compileAll(clauses, "$");

/** The shortest match at the start of text, and of equals the one with the most fixed words. */
function firstMatch(text, forms) {
  let best;
  for (const { pattern, translation } of forms) {
    pattern.lastIndex = 0;
    const match = pattern.exec(text);
    if (match && (!best || match[0].length < best.length)) best = { length: match[0].length, values: match.slice(1), translation };
  }
  return best;
}

/** {0} is a value, which stays as it is; {0c} is a clause, and {0s} more sentences. */
const render = ({ translation, values }) =>
  translation.replace(/\{(\d)([cs]?)\}/g, (_, index, kind) => ({ c: clause, s: reasonText, "": String })[kind](values[index]));

function clause(text) {
  const match = firstMatch(text, clauseForms);
  return match ? render(match) : (gloss(text) ?? text);
}

/** A reason in the console's language. What has no known format, such as a policy's own words, stays as it is. */
export function reasonText(text = "") {
  let done = "";
  while (isChinese && text) {
    const match = firstMatch(text, sentenceForms);
    const length = match?.length ?? (text.includes(". ") ? text.indexOf(". ") + 2 : text.length);
    done += match ? render(match) : text.slice(0, length);
    text = text.slice(length);
  }
  return done + text;
}

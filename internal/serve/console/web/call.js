// The parts of a call, as the inbox, the activity and the trial show them.
import { fill, h, prose } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { gloss, t } from "./language.js";
import { reasonText } from "./reasons.js";
import { linkTo } from "./route.js";
import { button } from "./widgets.js";

const head = /^(?:[^\n]{0,120}\n?){0,14}/u;
const tailLength = 200;
const longestUnfolded = 500;
// Laying out a megabyte at once would freeze the page for seconds.
const unfoldStep = 30000;
const padding = /([ \t\n\u3000]{120,}|(?:\n[ \t\u3000]*){5,})/;

/** Blank space is named, not shown, so that it can't push the rest of a value out of sight. */
const named = (blank) => [h("span.escape", t("{0} blank characters", count(blank.length))), blank.includes("\n") && prose("\n")];

const unpadded = (text) => text.split(padding).map((part, index) => (index % 2 ? named(part) : prose(part)));

/** Shows text whole, or its start and end around a button that says how much lies between. */
export function block(text) {
  const end = text.length - tailLength;
  let shown = text.match(head)[0].length;
  if (end - shown < longestUnfolded) return h("pre", unpadded(text));
  const label = () => t("Show more ({0} characters left)", count(end - shown));
  const unfold = button(label(), () => {
    unfold.before(h("span", unpadded(text.slice(shown, (shown = Math.min(shown + unfoldStep, end))))));
    if (shown < end) fill(unfold, label());
    else unfold.remove();
  }, "unfold");
  return h("pre", unpadded(text.slice(0, shown)), unfold, unpadded(text.slice(end)));
}

const inline = (text) => (text.length < longestUnfolded ? text : block(text));

/** A list of [label, content], without those that have no content. */
export const facts = (...pairs) =>
  h("dl.facts", pairs.filter(([, content]) => content).map(([label, content]) => [h("dt", label), h("dd", content)]));

export const argumentList = (list) =>
  list.length && h("dl.arguments", list.map(({ name, text, json }) => [h("dt", inline(name)), h(json ? "dd.json" : "dd", block(text || '""'))]));

export const operationList = (operations, rule) =>
  operations?.length && h("ul.operations", operations.map((operation) => {
    const [verb] = operation.split(" ", 1);
    return h(verb === rule ? "li.decisive" : "li", h("b", verb), inline(operation.slice(verb.length)));
  }));

export const sessionLink = ({ agent, user, session }, label = session) =>
  session && h("a", { href: linkTo("session", { agent, user, session }) }, label);

export function grounds({ rule, reason }, tone) {
  const isFlow = rule === "data-flow";
  const shown = reasonText(reason);
  const title = isFlow ? t("A value came from outside content") : shown === reason && gloss(rule);
  return h(`.grounds.${isFlow ? "deny" : tone}`,
    icon(isFlow ? "warning" : { allow: "check", ask: "question", deny: "cross" }[tone]),
    h("", h("strong", title), h("p", { title: shown === reason ? "" : reason }, shown)),
    h("code", rule));
}

export const fixBlock = (fix) => fix && [h("h3", t("The smallest policy change that allows it")), block(fix)];

/** A call's fix, and the way to try it under today's policy. source names its record or its request. */
export const fixOf = ({ fix }, source) => h(".fix", fixBlock(fix), h("a", { href: linkTo("try", source) }, t("Try this call")));

import { get } from "./api.js";
import { argumentList, facts, fixOf, grounds, operationList, sessionLink } from "./call.js";
import { fill, h, prose } from "./dom.js";
import { count, dollars, duration, fullTime, moment } from "./format.js";
import { t, term } from "./language.js";
import { reasonText } from "./reasons.js";
import { linkTo } from "./route.js";
import { badge, report, shortName, verdicts, wouldHave } from "./widgets.js";

export const severities = { low: t("Low"), medium: t("Medium"), high: t("High"), critical: t("Critical") };

const severityTones = { low: "plain", medium: "ask", high: "deny", critical: "deny" };
const shownChanges = 5;

export const severityBadge = (severity) => badge(`${severityTones[severity]}.outlined`, severities[severity]);

const tokensOf = ({ tokens = {} }) => Object.values(tokens).reduce((sum, part) => sum + part, 0);

const resultOf = (record) => record.status && `${term(record.status)} · ${duration(record.duration_ms ?? 0)}`;

const verdictOf = (record) => (record.denied_by ? "deny" : record.decision);

const oneLine = (text) => text.replace(/[\n\t]+/g, " ");

function verdictBadge(record) {
  const verdict = verdictOf(record);
  if (record.would && verdict === "allow") return badge(`${record.would}.observed`, wouldHave[record.would]);
  return badge(verdict in verdicts ? verdict : "plain", verdicts[verdict] ?? record.kind);
}

function remarkOn(record) {
  const denier = record.denied_by ?? record.by;
  if (denier) return t("Denied by {0}", denier);
  if (record.approved_by) return t("Approved by {0}", record.approved_by);
  return record.decision === "allow" && !record.would ? resultOf(record) : record.rule;
}

/** What a record's line shows: [badge, subject, gist, remark]. */
function summarize(record) {
  switch (record.kind) {
    case "event":
      return [severityBadge(record.severity), term(record.type), record.excerpt ? h("q", oneLine(record.excerpt)) : reasonText(record.details), record.rule ?? record.tool];
    case "admin":
      return [badge("person", t("Person")), term(record.type), [record.tool, record.type === "answer" ? term(record.details) : record.details].filter(Boolean).join(" · "), record.by];
    case "model":
      return [verdictBadge(record), record.model, tokensOf(record) && t("{0} tokens, {1}", count(tokensOf(record)), dollars(record.cost_usd ?? 0)), remarkOn(record)];
    default:
      return [verdictBadge(record), record.tool, h("code", oneLine(record.gist)), remarkOn(record)];
  }
}

const changeList = (changes) =>
  h("span.changes", changes.slice(0, shownChanges).map((change) => h("code", change)),
    changes.length > shownChanges && h("span.note", t("and {0} more", count(changes.length - shownChanges))));

function summaryOf(record) {
  const [mark, subject, gist, remark] = summarize(record);
  return [
    h("time", moment(record.time)), h("span.mark", mark),
    h("span.caller", h("span.agent", shortName(record.agent)), record.user && h("span.user", shortName(record.user))),
    h("b", shortName(subject)), h("span.gist", gist), h("span.remark", remark), record.changes && changeList(record.changes),
  ];
}

function details(record) {
  const filter = (name, label = record[name]) => record[name] && h("a", { href: linkTo("activity", { [name]: record[name] }) }, label);
  const { about } = record;
  return [
    record.reason && grounds(record, record.decision === "allow" ? (record.would ?? "allow") : record.decision),
    argumentList(record.arguments),
    record.excerpt && h("pre.excerpt", prose(record.excerpt)),
    facts(
      [t("Observed"), wouldHave[record.would]],
      [t("Details"), reasonText(record.details)],
      [record.excerpt ? t("Returned by") : t("About"), about && filter("call", [h("b", about.tool), " ", h("code", oneLine(about.gist))])],
      [t("Operations"), operationList(record.operations, record.rule)],
      [t("Folder"), record.folder && h("code", record.folder)],
      [t("Agent"), record.agent && [filter("agent"), [record.role, record.source].filter(Boolean).map((part) => ` · ${part}`)]],
      [t("User"), filter("user")],
      [t("Tool"), filter("tool")],
      [t("Rule"), filter("rule")],
      [t("Action"), record.action && term(record.action)],
      [t("Person"), record.by ?? record.approved_by ?? record.denied_by],
      [t("Result"), resultOf(record)],
      [t("Changed files"), operationList(record.changes)],
      [t("Session"), sessionLink(record)],
      [t("Request"), record.request && h("a", { href: `#/inbox/${record.request}` }, record.request)],
      [t("Call"), filter("call")],
      [t("Trace"), record.trace],
      [t("Recorded"), `${fullTime(record.time)} · ${t("chain {0}, record {1}", record.chain, record.seq)}`]),
    record.kind === "call" && fixOf(record, { record: record.id }),
  ];
}

/** One line of the log, which opens to show the rest. update takes the same record with its ending. */
export function recordRow(first) {
  const [summary, body] = [h("summary"), h(".details")];
  const load = () => element.open && get(`records/${first.id}`).then((whole) => fill(body, details(whole)), report);
  const element = h("details", { ontoggle: load }, summary, body);
  const row = { element, update };
  let tone;

  function update(record) {
    if (JSON.stringify(record) === JSON.stringify(row.record)) return;
    row.record = record;
    element.classList.remove(tone);
    tone = record.would ?? (verdictOf(record) in verdicts ? verdictOf(record) : (severityTones[record.severity] ?? "person"));
    element.classList.add("row", tone);
    fill(summary, summaryOf(record));
    load();
  }

  update(first);
  return row;
}

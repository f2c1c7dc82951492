import { get } from "./api.js";
import { argumentList, facts, grounds, operationList, sessionLink } from "./call.js";
import { fill, h } from "./dom.js";
import { count, dollars, duration, fullTime, moment } from "./format.js";
import { t, term } from "./language.js";
import { linkTo } from "./route.js";
import { badge, report, verdicts } from "./widgets.js";

export const severities = { low: t("Low"), medium: t("Medium"), high: t("High"), critical: t("Critical") };

const severityTones = { low: "plain", medium: "ask", high: "deny", critical: "deny" };

export const severityBadge = (severity) => badge(`${severityTones[severity]}.outlined`, severities[severity]);

const tokensOf = ({ tokens = {} }) => Object.values(tokens).reduce((sum, part) => sum + part, 0);

const resultOf = (record) => record.status && `${term(record.status)} · ${duration(record.duration_ms ?? 0)}`;

/** What a record's line shows: [badge, subject, gist, remark]. */
function summarize(record) {
  switch (record.kind) {
    case "event":
      return [severityBadge(record.severity), term(record.type), record.details, record.rule];
    case "admin":
      return [badge("person", t("Person")), term(record.type), [record.tool, record.type === "answer" ? term(record.details) : record.details].filter(Boolean).join(" · "), record.by];
    default: {
      const gist = record.kind === "model"
        ? tokensOf(record) && t("{0} tokens, {1}", count(tokensOf(record)), dollars(record.cost_usd ?? 0))
        : h("code", record.gist.replace(/[\n\t]+/g, " "));
      const remark = record.approved_by ? t("Approved by {0}", record.approved_by) : record.decision === "allow" ? resultOf(record) : record.rule;
      return [badge(record.decision in verdicts ? record.decision : "plain", verdicts[record.decision] ?? record.kind), record.tool ?? record.model, gist, remark];
    }
  }
}

function details(record) {
  const filter = (name, label = record[name]) => record[name] && h("a", { href: linkTo("activity", { [name]: record[name] }) }, label);
  return [
    record.reason && grounds(record, record.decision),
    argumentList(record.arguments),
    facts(
      [t("Details"), record.details],
      [t("Operations"), operationList(record.operations, record.rule)],
      [t("Folder"), record.folder && h("code", record.folder)],
      [t("Agent"), record.agent && [filter("agent"), [record.role, record.source].filter(Boolean).map((part) => ` · ${part}`)]],
      [t("User"), filter("user")],
      [t("Tool"), filter("tool")],
      [t("Rule"), filter("rule")],
      [t("Action"), record.action && term(record.action)],
      [t("Person"), record.by ?? record.approved_by],
      [t("Result"), resultOf(record)],
      [t("Changed files"), operationList(record.changes)],
      [t("Session"), sessionLink(record)],
      [t("Request"), record.request && h("a", { href: `#/inbox/${record.request}` }, record.request)],
      [t("Call"), filter("call")],
      [t("Trace"), record.trace],
      [t("Recorded"), `${fullTime(record.time)} · ${t("chain {0}, record {1}", record.chain, record.seq)}`]),
  ];
}

/** One line of the log, which opens to show the rest. */
export function recordRow(record) {
  const [mark, subject, gist, remark] = summarize(record);
  const tone = record.decision in verdicts ? record.decision : (severityTones[record.severity] ?? "person");
  const body = h(".details");
  const ontoggle = ({ target }) => target.open && get(`records/${record.id}`).then((whole) => fill(body, details(whole)), report);
  return h(`details.row.${tone}`, { ontoggle },
    h("summary", h("time", moment(record.time)), h("span.mark", mark), h("span.agent", record.agent), h("b", subject), h("span.gist", gist), h("span.remark", remark)),
    body);
}

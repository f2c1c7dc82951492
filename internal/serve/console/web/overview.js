import { agentList, everyone, pauseButton } from "./agents.js";
import { get } from "./api.js";
import { chainState } from "./chain.js";
import { meter, verdictChart } from "./chart.js";
import { h, painter } from "./dom.js";
import { count, fromNow, moment } from "./format.js";
import { gloss, t, term } from "./language.js";
import { coalesced } from "./live.js";
import { reasonText } from "./reasons.js";
import { severityBadge } from "./record.js";
import { linkTo } from "./route.js";
import { heading, periods, section, tabs, tile, verdicts } from "./widgets.js";

// A longer period costs more to count, and changes less.
const restTimes = { "1h": 3000, "24h": 3000, "7d": 15000, "30d": 15000 };

export function overviewPage({ query }, status, signal) {
  const [period] = periods.find(([name]) => name === query.period) ?? periods[1];
  const [control, totals, chart, rules, events, agents] = [h(""), h(".totals"), h(""), h(""), h(""), h("")];
  const paintControl = painter(control, (paused) => !status.viewer.read_only && pauseButton(everyone, paused));
  const paintTotals = painter(totals, totalTiles);
  const paintChart = painter(chart, verdictChart);
  const paintRules = painter(rules, ruleList);
  const paintEvents = painter(events, eventList);
  const paintAgents = painter(agents, agentList);
  let data;

  function paint() {
    paintControl(status.pauses.some(({ agent }) => agent === everyone));
    if (!data) return;
    paintTotals(data.steps, status.viewer.read_only ? null : status.waiting.length, period);
    paintChart(data.steps);
    paintRules(data.rules, period);
    paintEvents(data.events);
    paintAgents(data.agents.map((agent) => ({ ...agent, seen: fromNow(agent.seen) })), data.agent_count, status.pauses, status.viewer);
  }

  const load = coalesced(async () => {
    if (data && document.hidden) return;
    data = await get("overview", { period }, signal);
    paint();
  }, restTimes[period]);

  return {
    content: [
      heading(t("Overview"), chainState(), control),
      tabs(...periods.map(([name, label]) => [linkTo("overview", { period: name }), label, name === period])),
      totals,
      section(t("Verdicts over time"), null, chart),
      section(t("Agents"), h("span.note", t("Use in the last hour; cost in the last 24")), agents),
      h(".pair",
        section(t("Top rules"), null, rules),
        section(t("Anomalies and threats"), h("a", { href: linkTo("activity", { kind: "event" }) }, t("All events")), events)),
    ],
    refresh: (latest) => ((status = latest), paint(), load()),
  };
}

const totalTiles = (steps, waiting, since) => [
  Object.entries(verdicts).map(([decision, label]) =>
    tile(linkTo("activity", { kind: "call", decision, since }), decision, label, steps.reduce((sum, step) => sum + step[decision], 0))),
  waiting !== null && tile("#/inbox", "person", t("Waiting now"), waiting),
];

function ruleList(rules, since) {
  if (rules.length === 0) return h("p.blank", t("No rule asked or denied in this period."));
  return h("ul.rules", rules.map(({ rule, decision, count: calls }) =>
    h("li", h("a", { href: linkTo("activity", { rule, decision, since }), title: gloss(rule) ? rule : "" },
      gloss(rule) ? h("span", gloss(rule)) : h("code", rule), h("span.note", verdicts[decision]), h("b", count(calls)), meter(calls / rules[0].count, decision)))));
}

function eventList(events) {
  if (events.length === 0) return h("p.blank", t("Nothing unusual in this period."));
  return h("ul.list.events", events.map(({ severity, type, agent, time, details, excerpt, call }) =>
    h("li", h("a", { href: linkTo("activity", call ? { call } : { kind: "event", agent, type }) },
      severityBadge(severity), h("b", term(type)), h("span.note", agent), h("time.note", moment(time)), h("p", excerpt ? h("q", excerpt.replace(/\s+/g, " ")) : reasonText(details))))));
}

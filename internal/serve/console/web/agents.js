import { post } from "./api.js";
import { meter } from "./chart.js";
import { h } from "./dom.js";
import { count, dollars, shortCount } from "./format.js";
import { t } from "./language.js";
import { linkTo } from "./route.js";
import { ask, badge, button, field, report } from "./widgets.js";

export const everyone = "*";

const meters = {
  tool_calls_per_hour: [t("Tool calls"), shortCount],
  file_writes_per_hour: [t("File writes"), shortCount],
  network_requests_per_hour: [t("Network"), shortCount],
  llm_calls_per_hour: [t("Model calls"), shortCount],
  tokens_per_hour: [t("Tokens"), shortCount],
  total_cost_usd_per_day: [t("Cost"), dollars],
};

const askToPause = (agent) =>
  ask({
    title: agent === everyone ? t("Pause all agents?") : t("Pause {0}?", agent),
    text: t("Every call is denied until someone resumes. Commands that are already running go on."),
    confirm: t("Pause"),
  }, ({ reason }) => post("pause", { agent, reason }),
  field(t("Reason, which the agent will read (optional)"), h("input", { name: "reason", maxLength: 200, autocomplete: "off" })));

export function pauseButton(agent, paused) {
  const all = agent === everyone;
  return paused
    ? button(all ? t("Resume all") : t("Resume"), () => post("resume", { agent }).catch(report), "primary")
    : button(all ? t("Pause all") : t("Pause"), () => askToPause(agent), all ? "refuse" : "");
}

function gauge([name, [label, format]], gauges) {
  const { used = 0, limit, share = 0 } = gauges.find((reading) => reading.name === name) ?? {};
  return h(".gauge",
    h("span.note", label),
    h("span.reading", format(used), limit && h("span.note", `/ ${format(limit)}`)),
    meter(share, share >= 1 ? "deny" : share >= 0.8 ? "ask" : "person"));
}

function row({ agent, user, name, together, seen, gauges }, pauses, viewer) {
  const pauseOf = (subject) => pauses.find((pause) => pause.agent === subject);
  const own = pauseOf(name);
  const pause = own ?? pauseOf(agent) ?? pauseOf(everyone);
  const isFull = gauges.some(({ share, limit }) => share >= 1 && limit !== "0");
  return h("li",
    h(".name",
      h("a", { href: linkTo("activity", { agent, user }) }, user ?? agent),
      pause && badge("ask", t("Paused")), isFull && badge("deny", t("At its quota")),
      h("p.note", user && `${agent} · `, together && `${t("All users")} · `, pause ? [pause.by, pause.reason && `: ${pause.reason}`] : seen)),
    h(".gauges", Object.entries(meters).map((entry) => gauge(entry, gauges))),
    h(".control", !viewer.read_only && !together && (own || !pause) && pauseButton(name, own)));
}

/** Each agent's or user's use of its quotas. */
export const usageList = (usage, pauses, viewer) => h("ul.list.agents", usage.map((use) => row(use, pauses, viewer)));

/** A paused agent is always listed, so that it can be resumed. */
export function agentList(agents, total, pauses, viewer) {
  const unlisted = pauses.filter(({ agent }) => agent !== everyone && !agents.some(({ name }) => name === agent));
  const all = [...agents, ...unlisted.map(({ agent }) => ({ agent, name: agent, gauges: [] }))];
  if (all.length === 0) return h("p.blank", t("Agents appear here after their first call. To guard a coding agent:"), " ", h("code", "trilock init claude"));
  return [
    usageList(all, pauses, viewer),
    total > agents.length && h("p.blank", t("{0} of {1}: those near a quota, and the most recently active.", agents.length, count(total))),
  ];
}

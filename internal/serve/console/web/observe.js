import { get } from "./api.js";
import { meter } from "./chart.js";
import { h, painter } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./language.js";
import { coalesced } from "./live.js";
import { reasonText } from "./reasons.js";
import { linkTo } from "./route.js";
import { badge, empty, heading, periods, section, tabs, tile, wouldHave } from "./widgets.js";

const isObserving = ({ all, rules }) => all || rules.length > 0;

/** It stands above every page, and can't be closed. */
export const observeBanner = (observe) =>
  isObserving(observe) && h("a", { href: "#/observe", role: "alert" }, icon("observe"),
    h("span", h("strong", t("Observe mode.")), " ", observe.all
      ? t("Calls that the policy would stop are only recorded, and they run.")
      : t("These rules only record, and stop nothing: {0}", observe.rules.slice(0, 3).join(", ") + (observe.rules.length > 3 ? ", …" : ""))));

export function observePage({ query }, status, signal) {
  const [period] = periods.find(([name]) => name === query.period) ?? periods[2];
  const body = h("");
  const paint = painter(body, observations);
  const load = coalesced(async () => {
    if (!body.hasChildNodes() || !document.hidden) paint(await get("observed", { period }, signal), period, isObserving(status.observe));
  }, 3000);
  return {
    content: [
      heading(t("What observe mode would have stopped")),
      tabs(...periods.map(([name, label]) => [linkTo("observe", { period: name }), label, name === period])),
      body,
    ],
    refresh: (latest) => ((status = latest), load()),
  };
}

function observations({ rules, examples }, since, observing) {
  if (rules.length === 0 && observing) return empty("observe", t("Nothing would have been stopped"), h("p", t("Enforcing the policy would have changed no call in this period.")));
  if (rules.length === 0) {
    return empty("observe", t("The policy is enforced"),
      h("p", t("To see what a policy or a rule would stop before it stops anything, give it:"), " ", h("code", "mode: observe")));
  }
  const total = (would) => rules.filter((rule) => rule.would === would).reduce((sum, { calls }) => sum + calls, 0);
  const row = ({ rule, would, calls, agents, latest }) => {
    const example = examples.find(({ id }) => id === latest);
    return h("li", h("a", { href: linkTo("activity", { would, rule, since }) },
      h("span", badge(`${would}.observed`, wouldHave[would]), " ", h("code", rule)), h("span.note", t("Agents: {0}", count(agents))), h("b", count(calls)),
      meter(calls / rules[0].calls, would),
      example && h("p.note", h("code", `${example.tool ?? example.model} ${example.gist.replace(/\s+/g, " ")}`)),
      example && h("p.note", reasonText(example.reason))));
  };
  const step = (command, words) => h("li", h("code", command), h("span.note", words));
  return [
    h(".totals", Object.entries(wouldHave).map(([would, label]) => tile(linkTo("activity", { would, since }), would, label, total(would)))),
    section(t("By rule, with the latest call"), h("a", { href: linkTo("activity", { would: "any", since }) }, t("All these calls")), h("ul.rules", rules.map(row))),
    observing && section(t("Before you enforce"), null, h("ul.list.steps-ahead",
      step(`trilock learn --since ${since} > new.yaml`, t("Writes an enforcing policy that allows the ordinary calls.")),
      step(`trilock diff new.yaml --since ${since}`, t("Shows which calls it would treat differently.")))),
  ];
}

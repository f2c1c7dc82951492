import { chainState } from "./chain.js";
import { fill, h } from "./dom.js";
import { feed } from "./feed.js";
import { icon } from "./icons.js";
import { t } from "./language.js";
import { severities } from "./record.js";
import { linkTo, withoutEmpty } from "./route.js";
import { button, empty, heading, periods, report, select, verdicts } from "./widgets.js";

const typingPause = 250;

const choices = {
  kind: [t("Kind"), [["", t("All kinds")], ["call", t("Tool calls")], ["event", t("Security events")], ["model", t("Model calls")], ["admin", t("People's actions")]]],
  decision: [t("Verdict"), [["", t("Any verdict")], ...Object.entries(verdicts)]],
  severity: [t("Severity"), [["", t("Any severity")], ...Object.entries(severities).map(([name, label]) => [name, `≥ ${label}`])]],
  since: [t("Period"), [["", t("Any time")], ...periods]],
};

const typed = { agent: t("Agent"), user: t("User"), tool: t("Tool") };

// These are set by links alone.
const linked = { rule: t("Rule"), call: t("Call"), session: t("Session"), type: t("Type") };

export function activityPage({ query }, _status, signal) {
  const results = h("");
  let filter = query;
  let search, current, timer;

  function show() {
    search?.abort();
    search = new AbortController();
    const nothing = Object.keys(filter).length
      ? empty("search", t("No records match"), h("a.button", { href: "#/activity" }, t("Clear the filters")))
      : empty("activity", t("No activity yet"), h("p", t("Every call through a hook, a proxy or the API is recorded here.")));
    current = feed(filter, { nothing }, AbortSignal.any([signal, search.signal]));
    fill(results, current.content);
  }

  function change(name, value) {
    if (signal.aborted) return;
    filter = withoutEmpty({ ...filter, [name]: value.trim() });
    history.replaceState(null, "", linkTo("activity", filter));
    show();
    current.refresh().catch(report);
  }

  const textBox = (name, label, type = "text") =>
    h("input", { name, type, value: filter[name] ?? "", placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: false,
      oninput: ({ target }) => {
        filter = { ...filter, [name]: target.value.trim() };
        clearTimeout(timer);
        timer = setTimeout(change, typingPause, name, target.value);
      } });
  const menu = ([name, [label, options]]) =>
    select(options, { name, value: filter[name] ?? "", "aria-label": label, onchange: ({ target }) => change(name, target.value) });
  const chip = ([name, label]) =>
    filter[name] && button([`${label}: ${filter[name]}`, icon("cross")], ({ currentTarget }) => (currentTarget.remove(), change(name, "")), "chip");

  show();
  return {
    content: [
      heading(t("Activity"), chainState()),
      h("search.filters",
        textBox("text", t("Search"), "search"),
        Object.entries(typed).map(([name, label]) => textBox(name, label)),
        Object.entries(choices).map(menu),
        Object.entries(linked).map(chip)),
      results,
    ],
    refresh: () => current.refresh(),
  };
}

export function sessionPage({ query: { agent, session } }, _status, signal) {
  const { content, refresh } = feed(withoutEmpty({ agent, session }), { timeline: true, nothing: empty("search", t("No records match")) }, signal);
  return {
    content: [
      heading(t("Session timeline"), h("a.button", { href: "#/activity" }, t("All activity"))),
      h("p.subtitle", h("b", agent), " · ", h("code", session)),
      content,
    ],
    refresh,
  };
}

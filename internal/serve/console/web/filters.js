// The controls above the activity. A filter is the query of the page's address.
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { isDate, localInput, toInstant } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./language.js";
import { severities } from "./record.js";
import { button, field, periods, report, select, verdicts, wouldHave } from "./widgets.js";

const typingPause = 250;
const range = "range";

const choices = {
  kind: [t("Kind"), [["", t("All kinds")], ["call", t("Tool calls")], ["event", t("Security events")], ["model", t("Model calls")], ["admin", t("People's actions")]]],
  decision: [t("Verdict"), [["", t("Any verdict")], ...Object.entries(verdicts)]],
  severity: [t("Severity"), [["", t("Any severity")], ...Object.entries(severities).map(([name, label]) => [name, `≥ ${label}`])]],
};

// These are set by links alone.
const linked = { rule: t("Rule"), call: t("Call"), session: t("Session"), type: t("Type"), would: t("Observed") };

/** change takes the fields that have changed. An empty one is dropped. */
export function filterBar(filter, change, signal) {
  const agents = h("datalist", { id: "agents" });
  let names = [];
  let pending = {};
  let timer;
  const offerAgents = () => get("agents", {}, signal).then((known) => fill(agents, (names = known).map((value) => h("option", { value }))), report);

  function apply(fields) {
    clearTimeout(timer);
    change({ ...pending, ...fields });
    pending = {};
  }

  function type(fields) {
    pending = { ...pending, ...fields };
    clearTimeout(timer);
    timer = setTimeout(apply, typingPause);
  }

  const textBox = (name, label, { value = filter[name], fields = (text) => ({ [name]: text }), ...properties } = {}) =>
    h("input", { name, value: value ?? "", placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: false, ...properties,
      oninput: ({ target }) => type(fields(target.value.trim())) });
  const agentBox = textBox("agent", t("Agent"), {
    onfocus: offerAgents,
    value: filter.agent ?? filter.agent_part,
    fields: (text) => (names.includes(text) ? { agent: text, agent_part: "" } : { agent: "", agent_part: text }),
  });
  agentBox.setAttribute("list", agents.id);
  const menu = ([name, [label, options]]) =>
    select(options, { name, value: filter[name] ?? "", "aria-label": label, onchange: ({ target }) => apply({ [name]: target.value }) });
  const chip = ([name, label]) =>
    filter[name] && button([`${label}: ${name === "would" ? wouldHave[filter.would] ?? t("Any verdict") : filter[name]}`, icon("cross")], ({ currentTarget }) => (currentTarget.remove(), apply({ [name]: "" })), "chip");

  return h("search.filters",
    textBox("text", t("Search, also for a redacted address"), { type: "search" }),
    agentBox, agents, textBox("user", t("User")), textBox("tool", t("Tool")),
    h(".menus", Object.entries(choices).map(menu), periodControls(filter, apply, type), Object.entries(linked).map(chip)));
}

/** A menu of recent periods, whose last entry shows the two ends of a range. */
function periodControls({ since = "", until }, apply, type) {
  const isRange = Boolean(until) || isDate(since);
  const known = since === "" || isRange || periods.some(([name]) => name === since);
  const end = (name, label, value) =>
    field(label, h("input", { name, type: "datetime-local", value: isDate(value) ? localInput(value) : "",
      oninput: ({ target }) => type({ [name]: toInstant(target.value) }) }));
  const ends = h(".range", { hidden: !isRange }, end("since", t("From"), since), end("until", t("Until"), until));
  const onchange = ({ target }) => {
    ends.hidden = target.value !== range;
    ends.querySelectorAll("input").forEach((input) => (input.value = ""));
    apply({ since: ends.hidden ? target.value : "", until: "" });
  };
  const options = [["", t("Any time")], ...periods, ...(known ? [] : [[since, since]]), [range, t("Range of dates…")]];
  return [select(options, { name: "period", value: isRange ? range : since, "aria-label": t("Period"), onchange }), ends];
}

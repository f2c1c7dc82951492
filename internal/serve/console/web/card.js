import { post } from "./api.js";
import { argumentList, facts, fixOf, grounds, operationList, sessionLink } from "./call.js";
import { fill, h } from "./dom.js";
import { fromNow, fullTime } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./language.js";
import { armingTime, badge, button, field, report, toast } from "./widgets.js";

/** One request. Its height never changes by itself, so the cards below it stay where they are. */
export function card(first) {
  const { id, call, scopes, expires, approvers } = first;
  // The person at the keyboard can tell their own agent why. Anyone else needs a place to say it.
  const reason = (call.user || approvers) && h("input", { name: "reason", maxLength: 500, autocomplete: "off" });
  const [age, deadline, outcome] = [h("time", { title: fullTime(call.time) }), h("span.deadline"), h(".outcome", { role: "status" })];
  const answers = h("fieldset.answers", { disabled: true },
    deadline,
    button(t("Deny"), () => answer("deny"), "refuse"),
    scopes.length && button(t("Always allow"), () => answer("always"), "always"),
    button(t("Allow once"), () => answer("once"), "primary"));
  const element = h("article.card.panel", { id: `request-${id}`, tabIndex: -1 },
    h("header", h("h2", call.tool), h("span.who", h("b", call.agent), [call.role, call.source].filter(Boolean).map((part) => ` · ${part}`)), age),
    grounds(call, "ask"),
    argumentList(call.arguments),
    facts(
      [t("User"), call.user],
      [t("Approvers"), approvers?.join(" + ")],
      [t("Operations"), operationList(call.operations, call.rule)],
      [t("Folder"), call.folder && h("code", call.folder)],
      [t("Always covers"), scopes[0]?.startsWith("exactly ") ? t("This very call, with exactly these arguments") : operationList(scopes)],
      [t("Session"), sessionLink(call)]),
    h("details.way", h("summary", t("How to allow such calls")), fixOf(call, { request: id })),
    reason && field(t("Reason for a denial, which the agent will read (optional)"), reason),
    h("footer", answers, outcome));
  const view = { element, closed: false, tick, show, disarm };
  let arming;

  async function answer(choice) {
    element.focus({ preventScroll: true });
    answers.disabled = true;
    try {
      const request = await post(`requests/${id}/answer`, { answer: choice, reason: reason?.value ?? "" });
      show(request);
      if (request.late) toast(t("Your answer came too late. {0}", describe(request)[2]));
    } catch (error) {
      answers.disabled = view.closed;
      report(error);
    }
  }

  function show(request) {
    if (request.status === "pending") return;
    const [tone, symbol, text] = describe(request);
    view.closed = answers.disabled = true;
    element.classList.add("closed");
    outcome.classList.add(tone);
    fill(outcome, icon(symbol), h("span", text));
  }

  function tick(paused) {
    fill(age, fromNow(call.time));
    fill(deadline, paused ? badge("ask", t("Agent paused: nothing runs yet")) : t("Expires {0}", fromNow(expires)));
  }

  /** Turns the buttons off until the card has been in sight, and in one place, for a moment. */
  function disarm() {
    answers.disabled = true;
    clearTimeout(arming);
    if (!document.hidden) arming = setTimeout(() => (answers.disabled = view.closed), armingTime);
  }

  disarm();
  tick();
  show(first);
  return view;
}

function describe({ status, answer, answered_by: by, revoked_by: revoker }) {
  if (answer === "always") return ["allow", "check", t("Always allowed by {0}", by)];
  if (answer === "once") return ["allow", "check", t("Allowed once by {0}", by)];
  if (status === "denied") return ["deny", "cross", t("Denied by {0}", by)];
  if (revoker) return ["deny", "key", t("{0} revoked this agent's key", revoker)];
  return ["plain", "clock", t("Expired without an answer")];
}

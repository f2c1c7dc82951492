import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./language.js";

export const verdicts = { allow: t("Allowed"), ask: t("Asked"), deny: t("Denied") };

export const wouldHave = { ask: t("Would ask"), deny: t("Would deny") };

export const periods = [["1h", t("1 hour")], ["24h", t("24 hours")], ["7d", t("7 days")], ["30d", t("30 days")]];

export const button = (label, onclick, style = "") => h(`button.button.${style}`, { type: "button", onclick }, label);

export const badge = (tone, label) => h(`span.badge.${tone}`, label);

export const heading = (title, ...actions) => h("header.heading", h("h1", title), h(".actions", actions));

export const section = (title, aside, body) => h("section.panel", h("header", h("h2", title), aside), body);

export const tile = (href, tone, label, number) => h("a.panel", { href }, h(`span.dot.${tone}`, label), h("strong", count(number)));

/** Long names mostly differ at their ends, so one that doesn't fit loses its middle. */
export function shortName(name = "") {
  const characters = [...name];
  const end = characters.length > 12 ? characters.splice(-7).join("") : "";
  return h("span.short", { title: end && name }, h("span", characters.join("")), end && h("span", end));
}

export const field = (label, control) => h("label.field", h("span", label), control);

export const empty = (symbol, title, ...help) => h(".empty", h(".symbol", icon(symbol)), h("h2", title), help);

export const select = (options, properties) =>
  h("select", properties, options.map(([value, label]) => h("option", { value }, label)));

/** Links of which one is current. Each is [href, label, isCurrent]. */
export const tabs = (...links) =>
  h("nav.tabs", links.map(([href, label, isCurrent]) => h("a", { href, "aria-current": isCurrent }, label)));

/** A form that shows the error of its submission, and can't be sent twice at once. */
export function form(submit, ...children) {
  const problem = h("p.problem", { role: "alert" });
  let busy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = event.target.ariaBusy = true;
    fill(problem);
    await submit(Object.fromEntries(new FormData(event.target))).catch((error) => fill(problem, error.message));
    busy = event.target.ariaBusy = false;
  };
  return h("form", { onsubmit }, children, problem);
}

/** A dialog that closes once submit has succeeded. */
export function ask({ title, text, confirm }, submit, ...fields) {
  const dialog = h("dialog.panel", { onclose: () => dialog.remove() },
    h("h2", title), h("p", text),
    form((values) => submit(values).then(() => dialog.close()),
      fields, h(".actions", button(t("Cancel"), () => dialog.close()), h("button.button.primary", confirm))));
  document.body.appendChild(dialog).showModal();
}

/** A click that was on its way when the page changed was meant for something else. */
export const armingTime = 600;

export const toasts = h(".toasts", { role: "status" });

export function toast(text) {
  const note = h(".toast", text);
  fill(toasts, note);
  // It takes the taps that are aimed at it, for a moment longer than it is seen.
  setTimeout(() => note.classList.add("gone"), 6000);
  setTimeout(() => note.remove(), 6000 + armingTime);
}

export function report(error) {
  if (error.name !== "AbortError" && error.status !== 401) toast(error.message);
}

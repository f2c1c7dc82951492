import { get, post } from "./api.js";
import { card } from "./card.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { t } from "./language.js";
import { coalesced } from "./live.js";
import { inboxFilters, inTurns, matching } from "./waiting.js";
import { ask, button, empty, field, heading, tabs, toast } from "./widgets.js";

export const inboxHeading = (page, ...actions) => [
  heading(t("Inbox"), actions),
  tabs(["#/inbox", t("Waiting"), page === "inbox"], ["#/grants", t("Standing grants"), page === "grants"]),
];

/** New cards join at the end, and answered ones stay until they are cleared or the tab is out of sight. */
export function inboxPage({ id: linked, query: filter }, status, signal) {
  const cards = new Map();
  const [list, more] = [h(".cards"), h("p.note.more")];
  const clearButton = button(t("Clear answered"), clear, "clear");
  const denyButton = button("", () => askToDeny(matching(status.waiting, filter)), "refuse.deny-all");
  const filters = inboxFilters(filter);
  const bar = h(".filters.inbox", { hidden: true }, filters.content, denyButton);
  const isFiltered = Object.keys(filter).length > 0;
  const nothing = isFiltered
    ? empty("search", t("No requests match"), h("a.button", { href: "#/inbox" }, t("Clear the filters")))
    : empty("inbox", t("Nothing is waiting"),
      h("p", t("When an agent's call needs a person, it appears here at once. The tab's title counts them, so you can leave it open.")),
      h("a.button", { href: "#/try" }, t("See which calls would ask")));
  nothing.hidden = clearButton.disabled = true;

  const fetchRequest = (id) => get(`requests/${id}`, {}, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

  function add(request) {
    const added = card(request);
    cards.set(request.id, added);
    list.append(added.element);
    bar.hidden = false; // now, or it would push the card down a moment later
    return added.element;
  }

  const disarmAll = () => cards.forEach(({ disarm }) => disarm());

  function clear() {
    for (const [id, { closed, element }] of cards) {
      if (closed && cards.delete(id)) element.remove();
    }
    disarmAll();
    paint();
  }

  function paint() {
    const waiting = matching(status.waiting, filter);
    const unshown = waiting.filter(({ id }) => !cards.has(id)).length;
    const paused = new Set(status.waiting.filter((waiter) => waiter.paused).map(({ id }) => id));
    fill(more, unshown && t("{0} more will appear as you answer these.", count(unshown)));
    fill(denyButton, t("Deny all {0}", count(waiting.length))).disabled = waiting.length === 0;
    filters.update(status.waiting);
    nothing.hidden = cards.size > 0;
    bar.hidden = cards.size === 0 && !isFiltered;
    clearButton.disabled = ![...cards.values()].some(({ closed }) => closed);
    cards.forEach(({ tick }, id) => tick(paused.has(id)));
  }

  async function openLinked() {
    const request = await fetchRequest(linked);
    linked = "";
    if (!request) return toast(t("That request is no longer there."));
    const element = add(request);
    element.classList.add("linked");
    element.focus({ preventScroll: true });
  }

  const update = coalesced(async () => {
    if (linked) await openLinked();
    const waiting = new Set(status.waiting.map(({ id }) => id));
    const gone = [...cards].filter(([id, { closed }]) => !closed && !waiting.has(id));
    const fresh = inTurns(matching(status.waiting, filter), (id) => cards.has(id), isFiltered);
    await Promise.all(gone.map(async ([id, { show }]) => show((await fetchRequest(id)) ?? { status: "expired" })));
    (await Promise.all(fresh.map(fetchRequest))).filter((request) => request?.status === "pending").forEach(add);
    paint();
  });

  document.addEventListener("visibilitychange", () => (document.hidden ? clear() : disarmAll()), { signal });
  return {
    content: h(".narrow", inboxHeading("inbox", clearButton), bar, list, more, nothing),
    refresh: (latest) => ((status = latest), update()),
  };
}

/** It denies the requests that were counted, and none that arrive while the person decides. */
function askToDeny(waiting) {
  const agents = [...Map.groupBy(waiting, ({ agent }) => agent)].map(([agent, own]) => `${agent} (${count(own.length)})`);
  const submit = async ({ reason }) => {
    const { denied } = await post("requests/deny", { ids: waiting.map(({ id }) => id), reason });
    toast(t("Requests denied: {0}", count(denied)));
  };
  ask({ title: t("Deny all {0}?", count(waiting.length)), text: agents.slice(0, 10).join(", ") + (agents.length > 10 ? ", …" : ""), confirm: t("Deny") }, submit,
    field(t("Reason, which the agent will read (optional)"), h("input", { name: "reason", maxLength: 500, autocomplete: "off" })));
}

import { get } from "./api.js";
import { card } from "./card.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { t } from "./language.js";
import { coalesced } from "./live.js";
import { button, empty, heading, tabs, toast } from "./widgets.js";

const mostOpen = 50;

export const inboxHeading = (page, ...actions) => [
  heading(t("Inbox"), actions),
  tabs(["#/inbox", t("Waiting"), page === "inbox"], ["#/grants", t("Standing grants"), page === "grants"]),
];

/** New cards join at the end, and answered ones stay until they are cleared or the tab is out of sight. */
export function inboxPage({ id: linked }, status, signal) {
  const cards = new Map();
  const [list, more] = [h(".cards"), h("p.note")];
  const clearButton = button(t("Clear answered"), clear, "clear");
  const nothing = empty("inbox", t("Nothing is waiting"),
    h("p", t("When an agent's call needs a person, it appears here at once. The tab's title counts them, so you can leave it open.")),
    h("a.button", { href: "#/try" }, t("See which calls would ask")));
  nothing.hidden = clearButton.disabled = true;

  const fetchRequest = (id) => get(`requests/${id}`, {}, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

  function add(request) {
    const added = card(request);
    cards.set(request.id, added);
    list.append(added.element);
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
    const unshown = status.waiting.filter((id) => !cards.has(id)).length;
    fill(more, unshown && t("{0} more will appear as you answer these.", count(unshown)));
    nothing.hidden = cards.size > 0;
    clearButton.disabled = ![...cards.values()].some(({ closed }) => closed);
    cards.forEach(({ tick }) => tick());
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
    const waiting = new Set(status.waiting);
    const open = [...cards.keys()].filter((id) => !cards.get(id).closed);
    const gone = open.filter((id) => !waiting.has(id));
    const fresh = status.waiting.filter((id) => !cards.has(id)).slice(0, Math.max(mostOpen - open.length + gone.length, 0));
    await Promise.all(gone.map(async (id) => {
      const request = await fetchRequest(id);
      cards.get(id)?.show(request ?? { status: "expired" });
    }));
    (await Promise.all(fresh.map(fetchRequest))).filter((request) => request?.status === "pending").forEach(add);
    paint();
  });

  document.addEventListener("visibilitychange", () => (document.hidden ? clear() : disarmAll()), { signal });
  return {
    content: h(".narrow", inboxHeading("inbox", clearButton), list, more, nothing),
    refresh: (latest) => ((status = latest), update()),
  };
}

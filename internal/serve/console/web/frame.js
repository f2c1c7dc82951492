import { activityPage, sessionPage } from "./activity.js";
import { get, post, setProof } from "./api.js";
import { fill, h, painter } from "./dom.js";
import { count, setClock } from "./format.js";
import { grantsPage } from "./grants.js";
import { icon } from "./icons.js";
import { inboxPage } from "./inbox.js";
import { otherLanguage, switchLanguage, t } from "./language.js";
import { coalesced, watch } from "./live.js";
import { observeBanner, observePage } from "./observe.js";
import { overviewPage } from "./overview.js";
import { groupsPage, usersPage } from "./people.js";
import { currentRoute } from "./route.js";
import { switchTheme } from "./theme.js";
import { tryPage } from "./try.js";
import { button, report } from "./widgets.js";

// Each section's label, and the page that its link opens.
const sections = {
  inbox: [t("Inbox"), "inbox"], activity: [t("Activity"), "activity"], overview: [t("Overview"), "overview"],
  try: [t("Try"), "try"], observe: [t("Observed"), "observe"], people: [t("People"), "users"],
};

const auditorsSections = { ...sections, inbox: [t("Grants"), "grants"] };
delete auditorsSections.try;

const sectionsOf = (viewer) => (viewer.read_only ? auditorsSections : sections);

// Each page, with its section. A page takes the route, the status and a signal that aborts when it
// is left. It returns its content and, if it is live, a refresh that takes each new status.
const pages = new Map([
  ["inbox", [inboxPage, "inbox"]],
  ["grants", [grantsPage, "inbox"]],
  ["activity", [activityPage, "activity"]],
  ["session", [sessionPage, "activity"]],
  ["overview", [overviewPage, "overview"]],
  ["try", [tryPage, "try"]],
  ["observe", [observePage, "observe"]],
  ["users", [usersPage, "people"]],
  ["groups", [groupsPage, "people"]],
]);

/** An auditor has no inbox, and can't try calls. */
function pageFor(route, viewer) {
  const name = pages.has(route.page) ? route.page : "inbox";
  return pages.get(["inbox", "try"].includes(name) && viewer.read_only ? "activity" : name);
}

/** The navigation around the pages, for as long as someone is signed in. */
export function frame(signal) {
  const [main, nav, state, approver] = [h("main", { tabIndex: -1 }), h("nav.sections"), h(".state"), h("span.approver")];
  const banner = h(".banner");
  const paintBanner = painter(banner, observeBanner);
  const paintNav = painter(nav, navigation);
  const paintState = painter(state, stateNotes);
  let status, page, section, visit;

  const paint = () => {
    const waiting = status.waiting.length;
    document.title = `${waiting ? `(${waiting}) ` : ""}${sectionsOf(status.viewer)[section][0]} · Trilock`;
    paintNav(section, waiting, status.viewer);
    document.body.classList.toggle("auditor", status.viewer.read_only);
    paintBanner(status.observe);
    fill(approver, h("span", { title: status.viewer.name }, status.viewer.name), status.viewer.read_only && h("span.note", t("Auditor")));
    page.refresh?.(status).catch(report);
  };
  const open = () => {
    visit?.abort();
    visit = new AbortController();
    const route = currentRoute();
    const [makePage, itsSection] = pageFor(route, status.viewer);
    section = itsSection;
    page = makePage(route, status, AbortSignal.any([signal, visit.signal]));
    fill(main, page.content).focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  const refresh = coalesced(async () => {
    try {
      status = await get("status", {}, signal);
    } catch {
      return paintState(false, []);
    }
    setClock(status.now);
    paintState(true, status.pauses.map(({ agent }) => agent));
    if (!page) open();
    paint();
  });

  addEventListener("hashchange", () => status && (open(), paint()), { signal });
  addEventListener("keydown", shortcut, { signal });
  watch(refresh, signal);
  refresh();
  return h(".frame",
    h("aside",
      h("a.brand", { href: "#/inbox" }, h("img", { src: "console/logo.svg", alt: "" }), h("span", "Trilock")),
      nav, state,
      h(".account", approver,
        button(otherLanguage, switchLanguage, "quiet"),
        iconButton("theme", t("Light or dark"), switchTheme),
        iconButton("exit", t("Sign out"), () => signOut().catch(report)))),
    h("", banner, main));
}

const iconButton = (name, title, onclick) => h("button.button.quiet", { title, "aria-label": title, onclick }, icon(name));

const navigation = (current, waiting, viewer) =>
  Object.entries(sectionsOf(viewer)).map(([name, [label, page]]) =>
    h("a", { href: `#/${page}`, "aria-current": name === current && "page" },
      icon(name), h("span", label), name === "inbox" && waiting && h("span.count", count(waiting))));

const stateNotes = (online, paused) => [
  paused.length && h("a.badge.ask", { href: "#/overview" }, icon("pause"), paused.includes("*") ? t("All paused") : t("{0} paused", paused.length)),
  h(`span.link.${online ? "allow" : "deny"}`, { role: "status" }, h("span", online ? t("Live") : t("Offline"))),
];

async function signOut() {
  await post("sign-out");
  setProof(null);
  dispatchEvent(new Event("signedout"));
}

/** No single key answers a request: a stray one must not approve anything. */
function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const section = document.querySelectorAll(".sections a")[event.key - 1];
  const step = { j: 1, k: -1 }[event.key];
  if (section) {
    section.click();
  } else if (step) {
    const stops = [...document.querySelectorAll(".card, .row > summary")];
    const here = stops.findIndex((stop) => (stop.closest(".row") ?? stop).contains(document.activeElement));
    stops[Math.max(here + step, 0)]?.focus();
  } else if (event.key === "/" && document.querySelector("[type=search]")) {
    event.preventDefault();
    document.querySelector("[type=search]").focus();
  }
}

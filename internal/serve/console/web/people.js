import { usageList } from "./agents.js";
import { get } from "./api.js";
import { h, painter } from "./dom.js";
import { count, fromNow } from "./format.js";
import { t } from "./language.js";
import { coalesced } from "./live.js";
import { badge, empty, heading, report, section, tabs } from "./widgets.js";

const peopleHeading = (page) => [
  heading(t("People")),
  tabs(["#/users", t("End users"), page === "users"], ["#/groups", t("Groups and approvers"), page === "groups"]),
];

export function usersPage(_route, status, signal) {
  const list = h("");
  const search = h("input", { type: "search", placeholder: t("Find a user or an agent"), "aria-label": t("Search"), oninput: () => find().catch(report) });
  const paintList = painter(list, userList);
  let data;

  const paint = () => data && paintList(data.users.map((user) => ({ ...user, seen: fromNow(user.seen) })), data.count, status.pauses, status.viewer, data.text);

  async function load() {
    const text = search.value.trim();
    const found = await get("users", { text }, signal);
    if (text === search.value.trim()) data = { ...found, text };
    paint();
  }

  // The server reads every user's counters, so the list rests between changes of the store, and hardly between keys.
  const [find, renew] = [coalesced(load, 250), coalesced(() => (data && document.hidden) || load(), 10000)];
  return {
    content: [peopleHeading("users"), h("search.filters", search), list],
    refresh: (latest) => ((status = latest), paint(), renew()),
  };
}

function userList(users, total, pauses, viewer, text) {
  if (users.length === 0 && text) return empty("search", t("No users match"));
  if (users.length === 0) return empty("people", t("No end users yet"), h("p", t("When an application names the user of its calls, each one's use of the quotas appears here.")));
  return section(t("End users"), h("span.note", t("Use in the last hour; cost in the last 24")), [
    usageList(users, pauses, viewer),
    total > users.length && h("p.blank", t("{0} of {1}: those near a quota, and the most recently active.", users.length, count(total))),
  ]);
}

export function groupsPage(_route, _status, signal) {
  const body = h("");
  const paint = painter(body, ({ groups, members, has_provider: hasProvider }) => [
    section(t("Groups"), h("span.note", t("Only a group's members see and answer its requests")), groups.length
      ? h("ul.list.people.groups", groups.map((group) => groupRow(group, hasProvider)))
      : h("p.blank", t("The policy names no group. A rule, a tool or a limit names one with:"), " ", h("code", "approvers: finance"))),
    section(t("Who can sign in"), h("code.note", "trilock invite NAME --group GROUP"), [
      h("ul.list.people.members", members.map(memberRow)),
      hasProvider && h("p.blank", t("People who sign in by your provider are listed while they are signed in.")),
    ]),
  ]);
  return { content: [peopleHeading("groups"), body], refresh: coalesced(async () => paint(await get("groups", {}, signal)), 2000) };
}

function groupRow({ name, asked, members, waiting }, hasProvider) {
  const nobody = hasProvider ? h("span.note", t("No member is signed in")) : badge("deny", t("No member can answer"));
  return h("li",
    h("", h("b", name), h("p.note", asked.length ? t("Answers for {0}", asked.join(", ")) : t("The policy doesn't name it"))),
    h("", members.length ? members.join(", ") : nobody),
    h("", waiting && badge("ask", t("{0} waiting", count(waiting)))));
}

const memberRow = ({ name, groups, read_only: readOnly, by_provider: byProvider }) =>
  h("li",
    h("", h("b", name), h("p.note", byProvider ? t("Signed in by the provider") : t("Has a key"))),
    h("", groups.join(", ")),
    h("", readOnly ? badge("plain", t("Auditor")) : badge("person", t("Approver"))));

import { get, post } from "./api.js";
import { operationList } from "./call.js";
import { fill, h } from "./dom.js";
import { dayAndMinute } from "./format.js";
import { inboxHeading } from "./inbox.js";
import { t } from "./language.js";
import { coalesced } from "./live.js";
import { button, empty, heading, report } from "./widgets.js";

/** As in the inbox, a row that has ended keeps its place. */
export function grantsPage(_route, { viewer }, signal) {
  const rows = new Map();
  const list = h("ul.panel.list.grants", { hidden: true });
  const nothing = empty("key", t("No standing grants"), h("p", t("Answering “Always allow” makes one. It lets one agent repeat that kind of call without asking, until you revoke it here.")));
  nothing.hidden = true;

  const refresh = coalesced(async () => {
    const grants = new Map((await get("grants", {}, signal)).map((grant) => [grant.id, grant]));
    for (const [id, grant] of grants) {
      if (!rows.has(id)) rows.set(id, list.appendChild(row(grant, viewer)));
    }
    for (const [id, element] of rows) {
      if (!grants.has(id)) fill(element.querySelector(".control"), h("span.note", t("Ended")));
    }
    list.hidden = rows.size === 0;
    nothing.hidden = rows.size > 0;
  });
  return { content: h(".narrow", viewer.read_only ? heading(t("Standing grants")) : inboxHeading("grants"), list, nothing), refresh };
}

const row = ({ id, agent, user, tool, scope, by, created, expires }, viewer) =>
  h("li",
    h("",
      h("p", h("b", agent), user && ` / ${user}`, " · ", h("code", tool)),
      operationList([scope]),
      h("p.note", t("Granted by {0}, {1}", by, dayAndMinute(created)), expires && ` · ${t("Ends {0}", dayAndMinute(expires))}`)),
    h(".control", !viewer.read_only && button(t("Revoke"), () => post(`grants/${id}/revoke`).catch(report), "refuse")));

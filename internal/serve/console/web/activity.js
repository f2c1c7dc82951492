import { send } from "./api.js";
import { chainState } from "./chain.js";
import { fill, h } from "./dom.js";
import { feed } from "./feed.js";
import { filterBar } from "./filters.js";
import { toInstant } from "./format.js";
import { t } from "./language.js";
import { linkTo, withoutEmpty } from "./route.js";
import { ask, button, empty, heading, report, select } from "./widgets.js";

/** A date in the address is the viewer's, and the server may be in another time zone. */
const forServer = (filter) => withoutEmpty({ ...filter, since: toInstant(filter.since), until: toInstant(filter.until) });

export function activityPage({ query }, _status, signal) {
  const results = h("");
  let filter = query;
  let search, current;

  function show() {
    search?.abort();
    search = new AbortController();
    const nothing = Object.keys(filter).length
      ? empty("search", t("No records match"), h("a.button", { href: "#/activity" }, t("Clear the filters")))
      : empty("activity", t("No activity yet"), h("p", t("Every call through a hook, a proxy or the API is recorded here.")));
    current = feed(forServer(filter), { nothing }, AbortSignal.any([signal, search.signal]));
    fill(results, current.content);
  }

  function change(fields) {
    if (signal.aborted) return;
    filter = withoutEmpty({ ...filter, ...fields });
    history.replaceState(null, "", linkTo("activity", filter));
    show();
    current.refresh().catch(report);
  }

  show();
  return {
    content: [
      heading(t("Activity"), chainState(), button(t("Export"), () => askToExport(forServer(filter)), "export")),
      filterBar(filter, change, signal),
      results,
    ],
    refresh: () => current.refresh(),
  };
}

function askToExport(filter) {
  const formats = [["csv", t("These records, as CSV for a spreadsheet")], ["jsonl", t("The whole log, as signed JSON Lines")]];
  ask({ title: t("Export"), text: t("The log notes who exported it."), confirm: t("Download") },
    ({ format }) => download(format, format === "csv" ? filter : {}),
    select(formats, { name: "format", "aria-label": t("Export") }));
}

async function download(format, filter) {
  const href = URL.createObjectURL(await (await send(`export/${format}?${new URLSearchParams(filter)}`)).blob());
  h("a", { href, download: `trilock-${new Date().toLocaleDateString("sv")}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export function sessionPage({ query: { agent, user, session } }, _status, signal) {
  const filter = withoutEmpty({ agent, user, session });
  const { content, refresh } = feed(filter, { timeline: true, nothing: empty("search", t("No records match")) }, signal);
  return {
    content: [
      heading(t("Session timeline"), button(t("Export"), () => askToExport(filter), "export"), h("a.button", { href: "#/activity" }, t("All activity"))),
      h("p.subtitle", h("b", agent), user && ` / ${user}`, " · ", h("code", session)),
      content,
    ],
    refresh,
  };
}

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { t } from "./language.js";
import { coalesced } from "./live.js";
import { rowList } from "./rows.js";
import { button, empty, report } from "./widgets.js";

const pageSize = 50;
const mostLiveRows = 500;
// Live updates read only this far back, which keeps them quick however long the log is.
const lookBack = 2 * 60 * 1000;

/** The records that a filter selects, live and by pages. A timeline runs from oldest to newest. */
export function feed(filter, { nothing, timeline = false }, signal) {
  const rows = rowList(timeline);
  const [progress, fault] = [h("p.note", { role: "status" }), h("")];
  const older = button(t("Show older"), () => loadOlder().catch(report));
  const newer = button("", showHeld, "primary.newer");
  let next, readAt;
  // What has arrived while the person is reading. With a gap, more arrived than is held.
  const held = new Map();
  let gap;
  nothing.hidden = older.hidden = newer.hidden = true;

  function arrange() {
    rows.arrange();
    older.hidden = !next;
    nothing.hidden = rows.size() > 0 || Boolean(next);
  }

  /** A text search covers a stretch of the log at a time, so it goes on until it has a page. */
  async function loadOlder() {
    const wanted = rows.size() + pageSize;
    older.disabled = true;
    try {
      do {
        const page = await get("records", { ...filter, before: next ?? "" }, signal);
        readAt ??= page.now;
        next = page.next;
        page.records.forEach(rows.put);
        arrange();
        fill(progress, next && rows.size() < wanted && t("Searching older records…"));
      } while (next && rows.size() < wanted);
    } catch (error) {
      if (error.status !== 400) throw error;
      fill(fault, empty("warning", t("This filter can't be used"), h("p", error.message), h("a.button", { href: "#/activity" }, t("Clear the filters"))));
    } finally {
      older.disabled = false;
    }
  }

  function showHeld() {
    const limit = timeline ? Infinity : Math.max(rows.size(), mostLiveRows);
    if (gap) {
      rows.keepNewest(0);
      next = gap;
    }
    held.forEach(rows.put);
    held.clear();
    gap = undefined;
    next = rows.keepNewest(limit) ?? next;
    newer.hidden = true;
    arrange();
  }

  /** Reads back until it meets what is known. A timeline should stay whole, so it reads further. */
  async function fetchNew() {
    const after = new Date(Date.parse(readAt) - lookBack).toISOString();
    const isNew = ({ id }) => !rows.has(id) && !held.has(id);
    const records = [];
    let page, now;
    do {
      page = await get("records", { ...filter, after, before: page?.next ?? "" }, signal);
      now ??= page.now;
      records.push(...page.records);
    } while (timeline && page.next && page.records.every(isNew) && records.length < mostLiveRows);
    readAt = now;
    if (page.next && page.records.length > 0 && (page.records.every(isNew) || held.size > mostLiveRows)) {
      held.clear();
      gap = page.next;
    }
    for (const record of records) {
      if (rows.has(record.id)) rows.put(record);
      else held.set(record.id, record);
    }
  }

  async function fetchEndings() {
    const ids = rows.awaited();
    if (ids.length > 0) (await get("endings", { ids }, signal)).filter(({ id }) => rows.has(id)).forEach(rows.put);
  }

  // A timeline grows at its end, which disturbs nobody, until a burst would have to replace it.
  const mustHold = () => rows.size() > 0 && (timeline ? gap || rows.size() > 4 * mostLiveRows : scrollY > 0 || rows.isInUse());

  const refresh = coalesced(async () => {
    if (fault.hasChildNodes()) return;
    if (!readAt) return loadOlder();
    if (document.hidden) return;
    await Promise.all([fetchNew(), fetchEndings()]);
    if (!mustHold()) return showHeld();
    fill(newer, t("Show {0} new", count(held.size) + (gap ? "+" : ""))).hidden = held.size === 0;
  }, 500);

  newer.addEventListener("click", () => timeline || scrollTo(0, 0));
  const paging = h(".paging", older, progress);
  return { content: [h(".anchor", newer), timeline ? [paging, rows.element] : [rows.element, paging], nothing, fault], refresh };
}

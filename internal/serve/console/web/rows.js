import { h } from "./dom.js";
import { recordRow } from "./record.js";

const mostAwaited = 200;

const oldestFirst = (a, b) => (BigInt(a.record.id) < BigInt(b.record.id) ? -1 : 1);

const isOpen = ({ kind, decision, status, denied_by: denier }) =>
  (kind === "call" || kind === "model") && decision !== "deny" && !status && !denier;

/** Puts each event right after its call, since the results of parallel calls come in any order. */
function byCall(rows) {
  const groups = [];
  const groupOf = new Map();
  for (const row of rows) {
    const { kind, call } = row.record;
    const group = kind === "event" && groupOf.get(call);
    row.element.classList.toggle("attached", Boolean(group));
    if (group) group.push(row);
    else groups.push([row]);
    if (kind === "call") groupOf.set(call, groups.at(-1));
  }
  return groups.flat();
}

/** Rows of the log by their ids. A row that is there keeps its element, and so stays open and in focus. */
export function rowList(timeline) {
  const rows = new Map();
  const element = h(timeline ? ".panel.rows.timeline" : ".panel.rows");
  const sorted = () => [...rows.values()].sort(oldestFirst);

  function put(record) {
    if (rows.has(record.id)) rows.get(record.id).update(record);
    else rows.set(record.id, recordRow(record));
  }

  function arrange() {
    let place = element.firstChild;
    for (const row of timeline ? byCall(sorted()) : sorted().reverse()) {
      if (row.element === place) place = place.nextSibling;
      else element.insertBefore(row.element, place);
    }
  }

  /** Returns the id of the oldest row that is left, if any was dropped. */
  function keepNewest(size) {
    const all = sorted().reverse();
    for (const row of all.slice(size)) {
      rows.delete(row.record.id);
      row.element.remove();
    }
    return all.length > size ? all[size - 1]?.record.id : undefined;
  }

  return {
    element, put, arrange, keepNewest,
    has: (id) => rows.has(id),
    size: () => rows.size,
    isInUse: () => element.matches(":hover, :focus-within, :has([open])"),
    /** The ids of the newest calls whose result or answer is still to come. */
    awaited: () => sorted().map(({ record }) => record).filter(isOpen).slice(-mostAwaited).map(({ id }) => id),
  };
}

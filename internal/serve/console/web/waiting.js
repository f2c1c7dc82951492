// Which of the waiting requests the inbox shows.
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { t } from "./language.js";
import { linkTo } from "./route.js";

const mostOpen = 100;
const mostOfOneAgent = { filtered: 50, unfiltered: 10 };

const facets = { agent: t("All agents"), tool: t("All tools"), user: t("All users") };

export const matching = (waiting, filter) =>
  waiting.filter((waiter) => Object.keys(facets).every((name) => !filter[name] || waiter[name] === filter[name]));

/** The ids to open next. Agents take turns, and each has only a few cards open, so that one can't hide the others. */
export function inTurns(waiting, isShown, isFiltered) {
  const share = mostOfOneAgent[isFiltered ? "filtered" : "unfiltered"];
  const candidates = [...Map.groupBy(waiting, ({ agent }) => agent).values()].flatMap((own) => {
    const shown = own.filter(({ id }) => isShown(id)).length;
    return own.filter(({ id }) => !isShown(id)).map(({ id }, index) => ({ id, turn: shown + index })).filter(({ turn }) => turn < share);
  });
  const room = Math.max(mostOpen - waiting.filter(({ id }) => isShown(id)).length, 0);
  return candidates.sort((a, b) => a.turn - b.turn).slice(0, room).map(({ id }) => id);
}

/** Menus that count the requests of each agent, tool and user. One that is in use stays as it is. */
export function inboxFilters(filter) {
  const content = Object.entries(facets).map(([name, label]) =>
    h("select", { name, "aria-label": label, onchange: ({ target }) => (location.hash = linkTo("inbox", { ...filter, [name]: target.value })) }));

  function update(waiting) {
    for (const menu of content.filter((menu) => menu !== document.activeElement)) {
      const { name } = menu;
      const groups = Map.groupBy(matching(waiting, { ...filter, [name]: "" }).filter((waiter) => waiter[name]), (waiter) => waiter[name]);
      if (filter[name] && !groups.has(filter[name])) groups.set(filter[name], []);
      const busiest = [...groups].sort((a, b) => b[1].length - a[1].length);
      fill(menu, h("option", { value: "" }, facets[name]), busiest.map(([value, own]) => h("option", { value }, `${value} (${count(own.length)})`)));
      menu.value = filter[name] ?? "";
      menu.disabled = groups.size === 0;
    }
  }

  return { content, update };
}

import { language } from "./language.js";

let skew = 0;

/** Ages and countdowns go by the server's clock. */
export const setClock = (serverTime) => (skew = Date.parse(serverTime) - Date.now());

const dates = (options) => {
  const format = new Intl.DateTimeFormat(language, { hourCycle: "h23", ...options });
  return (time) => format.format(new Date(time)).replace(/\s/g, " ");
};

export const minute = dates({ timeStyle: "short" });
export const dayAndMinute = dates({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const fullTime = dates({ dateStyle: "medium", timeStyle: "long" });
const second = dates({ timeStyle: "medium" });

export const moment = (time) => (new Date(time).toDateString() === new Date().toDateString() ? second : dayAndMinute)(time);

export const isDate = (text) => /^\d{4}-\d\d-\d\d/.test(text ?? "");

/** A date, which is local unless it says otherwise, as an instant. An age such as 24h stays as it is. */
export function toInstant(text) {
  const date = isDate(text) && new Date(text.length === 10 ? `${text}T00:00` : text.replace(" ", "T"));
  return date && !isNaN(date) ? date.toISOString().replace(".000", "") : text;
}

/** A date as the value of a datetime-local input. */
export const localInput = (text) => new Date(toInstant(text)).toLocaleString("sv").slice(0, 16).replace(" ", "T");

const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });

export function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now() - skew) / 1000;
  const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
  return relative.format(Math.abs(seconds) < 5 ? 0 : Math.trunc(seconds / size), unit);
}

export const count = new Intl.NumberFormat(language).format;
export const shortCount = new Intl.NumberFormat(language, { notation: "compact" }).format;
export const dollars = (amount) => `$${Number(amount).toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;
export const duration = (ms) => (ms < 1 ? "<1 ms" : ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
export const percent = (share) => `${Math.min(share, 1) * 100}%`;

import { chinese, chineseNames } from "./zh.js";

export const language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");
export const isChinese = language === "zh-CN";

export const otherLanguage = isChinese ? "English" : "中文";

export function switchLanguage() {
  localStorage.setItem("language", isChinese ? "en" : "zh-CN");
  dispatchEvent(new Event("switchinglanguage"));
  location.reload();
}

const lookUp = (table, key) => (isChinese && Object.hasOwn(table, key) ? table[key] : undefined);

/** Translates English text, and puts values in place of {0}, {1} and so on. */
export const t = (text, ...values) =>
  (lookUp(chinese, text) ?? text).replace(/\{(\d)\}/g, (slot, index) => values[index] ?? slot);

/** Explains one of the guard's own names, such as a rule's, to those who don't read English. */
export const gloss = (name) => lookUp(chineseNames, name);

export const term = (name) => gloss(name) ?? name.replace(/[-_]/g, " ");

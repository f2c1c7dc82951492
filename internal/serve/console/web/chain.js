import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { count, dayAndMinute, minute } from "./format.js";
import { icon } from "./icons.js";
import { t } from "./language.js";
import { button } from "./widgets.js";

/** Says whether the audit log is intact. */
export function chainState() {
  const text = h("span", { role: "status" });
  const again = button(t("Verify again"), () => verify(true), "quiet");
  const element = h("", text, again);
  const show = (tone, symbol, words) => {
    element.className = `chain ${tone}`;
    fill(text, icon(symbol), words);
  };
  async function verify(anew) {
    again.disabled = true;
    show("plain", "clock", t("Verifying the audit log…"));
    try {
      const { records, problem, checked, restarted } = await post("chain", { again: anew });
      if (problem) show("deny", "warning", t("The audit log was tampered with: {0}", problem.replace("the audit log is not intact: ", "")));
      else if (restarted) show("ask", "warning", t("The log was restarted on {0}, and all earlier records are gone", dayAndMinute(restarted)));
      else show("allow", "shield", [t("Log intact at {0}", minute(checked)), h("span.note", t("{0} records", count(records)))]);
    } catch (error) {
      show("ask", "warning", t("The audit log couldn't be verified: {0}", error.message));
    }
    again.disabled = false;
  }
  verify(false);
  return element;
}

import { isSignedIn, post, setProof } from "./api.js";
import { fill, h } from "./dom.js";
import { otherLanguage, switchLanguage, t } from "./language.js";
import { providerForm } from "./provider.js";
import { button, field, form, report, toast } from "./widgets.js";

const submitButton = (label) => h("button.button.primary", label);
const stored = (name) => JSON.parse(sessionStorage.getItem(name));

// A key that is being shown. It is stored only for the moment in which a change of language reloads the page.
let newKey = stored("key");
sessionStorage.removeItem("key");
addEventListener("switchinglanguage", () => newKey && sessionStorage.setItem("key", JSON.stringify(newKey)));

export const keepLink = (link) => sessionStorage.setItem("link", JSON.stringify(link));

/** Whether the sign-in page has something to do even for someone who is signed in. */
export const hasBusiness = () => Boolean(newKey || stored("link"));

/** Forgets a link that no longer works, and returns what to tell someone who isn't signed in. */
export async function checkLink() {
  const link = stored("link");
  if (!link || (await post("link", { token: link.token }).catch(() => ({ works: true }))).works) return undefined;
  sessionStorage.removeItem("link");
  if (isSignedIn()) toast(t("This link has expired or was used already."));
  return `${t("This link has expired or was used already.")} ${t("If you didn't use it yourself, see who did with: trilock keys list")}`;
}

/** Stands in for whatever page the address names, so that an alert's link survives signing in. */
export function signInPage(problem, done, signal) {
  const panel = h(".panel");
  const link = stored("link");
  const leave = () => {
    newKey = null;
    sessionStorage.removeItem("link");
    done();
  };
  const redeem = async ({ name }) => {
    const { proof, ...session } = await post("sign-in", { token: link.token, name });
    newKey = session;
    sessionStorage.removeItem("link");
    setProof(proof);
    fill(panel, keyToKeep(newKey, leave)).querySelector(".primary").focus();
  };
  const useKey = async ({ key }) => {
    setProof((await post("sign-in", { key })).proof);
    done();
  };
  fill(panel, newKey ? keyToKeep(newKey, leave) : link ? linkForm(link, redeem, leave) : keyForm(useKey, problem, signal));
  return h("main.gate",
    h(".brand", h("img", { src: "console/logo.svg", alt: "" }), "Trilock"),
    panel,
    button(otherLanguage, switchLanguage, "quiet"));
}

const keyForm = (submit, problem, signal) => [
  h("h1", t("Sign in")),
  h("p", t("Answer your agents' requests, and see what they have done.")),
  h("p.problem", { role: "alert" }, problem),
  providerForm(signal),
  form(submit,
    field(t("Your key"), h("input", { name: "key", type: "password", autocomplete: "current-password", placeholder: "trilock_…", required: true, autofocus: true })),
    submitButton(t("Sign in"))),
  h("footer", h("p", t("No key, or locked out? Run this where the server runs:")), h("pre", "trilock invite NAME")),
];

const linkForm = ({ needsName }, submit, leave) => [
  h("h1", needsName ? t("Welcome to Trilock") : t("You are invited")),
  h("p", t("This link signs you in to the console. The audit log will show your name beside all that you do.")),
  form(submit,
    needsName && field(t("Your name"), h("input", { name: "name", autocomplete: "username", maxLength: 50, required: true, autofocus: true })),
    submitButton(t("Continue"))),
  button(isSignedIn() ? t("Back to the console") : t("Sign in with a key"), leave, "quiet"),
];

function keyToKeep({ name, key }, done) {
  const copy = () => navigator.clipboard.writeText(key).then(() => toast(t("Copied.")), report);
  return [
    h("h1", t("Keep your key, {0}", name)),
    h("p", t("It signs you in on other devices, and is shown only now. Put it in a password manager, where no agent can read it.")),
    h("pre.key", key),
    h(".actions", navigator.clipboard && button(t("Copy"), copy), button(t("Open the console"), done, "primary")),
  ];
}

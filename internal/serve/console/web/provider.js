// Signing in by the policy's OpenID Connect provider.
import { get, post, setProof } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { form } from "./widgets.js";

/** An attempt stays with one origin, so it has to begin at the address that the provider returns to. */
async function begin(home) {
  if (new URL(home).origin !== location.origin) return location.assign(home + location.hash);
  const { url, attempt } = await post("attempt");
  sessionStorage.setItem("attempt", JSON.stringify({ attempt, destination: location.hash }));
  location.assign(url);
}

/** The provider's button, which stays empty where the policy names none. */
export function providerForm(signal) {
  const place = h(".provider");
  const offer = ({ url }) => url && fill(place, form(() => begin(url), h("button.button.primary", t("Sign in with your company account"))));
  get("provider", {}, signal).then(offer, () => {}); // the key's form meets the same fault, and shows it
  return place;
}

/** Completes a sign-in if the provider has just sent the browser back. Returns what went wrong, if anything did. */
export async function finishAttempt() {
  const returned = location.search.slice(1);
  if (!new URLSearchParams(returned).has("state")) return undefined;
  const { attempt, destination = "" } = JSON.parse(sessionStorage.getItem("attempt")) ?? {};
  sessionStorage.removeItem("attempt");
  history.replaceState(null, "", location.pathname + destination);
  return post("sign-in", { attempt, returned }).then(({ proof }) => setProof(proof), (error) => error.message);
}

import { isSignedIn } from "./api.js";
import { fill } from "./dom.js";
import { frame } from "./frame.js";
import { language } from "./language.js";
import { finishAttempt } from "./provider.js";
import { currentRoute } from "./route.js";
import { checkLink, hasBusiness, keepLink, signInPage } from "./signin.js";
import { applyTheme } from "./theme.js";
import { toasts } from "./widgets.js";

let running, atGate;
let destination = "#/inbox";

/** Takes a one-time link out of the address bar and the history, and returns to where the person was going. */
function takeLink() {
  const { page, id } = currentRoute();
  if (page === "setup" || page === "join") {
    history.replaceState(null, "", destination);
    keepLink({ token: id, needsName: page === "setup" });
    return true;
  }
  destination = location.hash || destination;
  return false;
}

async function start(problem) {
  running?.abort();
  const { signal } = (running = new AbortController());
  problem = (await checkLink()) ?? problem;
  if (signal.aborted) return;
  atGate = hasBusiness();
  document.title = "Trilock";
  fill(document.body, isSignedIn() && !atGate ? frame(signal) : signInPage(problem, () => start(), signal), toasts);
  document.querySelector("[autofocus]")?.focus();
}

document.documentElement.lang = language;
applyTheme();
const problem = await finishAttempt();
addEventListener("hashchange", () => takeLink() && start());
addEventListener("signedout", () => start());
addEventListener("storage", ({ key }) => (key === "proof" && !atGate ? start() : applyTheme()));
takeLink();
start(problem);

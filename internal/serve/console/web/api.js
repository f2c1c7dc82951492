import { t } from "./language.js";
import { reasonText } from "./reasons.js";

// The proof is the half of the session's secret that other ports of this host never see.
export const isSignedIn = () => localStorage.getItem("proof") !== null;

export function setProof(proof) {
  if (proof) localStorage.setItem("proof", proof);
  else localStorage.removeItem("proof");
}

export async function send(path, options) {
  const proof = localStorage.getItem("proof");
  const response = await fetch(`console/api/${path}`, {
    ...options,
    headers: { "Content-Type": "application/json", "Trilock-Proof": proof ?? "" },
  }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(t("The server doesn't answer."));
  });
  if (response.ok) return response;
  if (response.status === 401 && proof === localStorage.getItem("proof")) {
    setProof(null);
    dispatchEvent(new Event("signedout"));
  }
  const { error } = await response.json().catch(() => ({ error: `HTTP ${response.status}` }));
  throw Object.assign(new Error(reasonText(t(error))), { status: response.status });
}

export const get = async (path, query, signal) => (await send(`${path}?${new URLSearchParams(query)}`, { signal })).json();

export const post = async (path, body = {}) => (await send(path, { method: "POST", body: JSON.stringify(body) })).json();

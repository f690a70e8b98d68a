// Who is signed in, and what they may do.
import { setToken, token } from "./api.js";
import { h } from "./dom.js";
import { watch } from "./live.js";
import { field } from "./parts.js";

/** @returns {import("./live.js").Watched<Session>} */
export const session = () => watch("session", "v1/session", { everyMs: 10_000, timeoutMs: 8000 });

export const mayAdminister = () => session().data?.role === "admin";
export const mayOperate = () => mayAdminister() || session().data?.role === "operate";

/** Starts afresh, so that nothing read with one token is shown to the holder of another. */
function switchToken(/** @type {string | null} */ secret, lasting = false) {
  setToken(secret, lasting);
  location.reload();
}

export function account() {
  const who = session().data;
  if (!who?.name) return null;
  return [
    h("span.muted.wide", `${who.name} (${who.role})`),
    h("button.quiet", { onclick: () => switchToken(null) }, "Sign out"),
  ];
}

export function signIn() {
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const form = new FormData(/** @type {HTMLFormElement} */ (event.target));
    switchToken(String(form.get("token")).trim(), form.has("lasting"));
  };
  const refusal = session().error ? "That token is not known here." : "That token may only send readings.";
  return h(
    "form.panel.narrow.stack",
    { onsubmit },
    h("h1", "Sign in"),
    token() && h("p.problem", { role: "alert" }, refusal),
    field("Token", { name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*" }),
    h("label.check", h("input", { type: "checkbox", name: "lasting" }), "Stay signed in on this computer"),
    h("button.primary", "Sign in"),
    h("p.muted", "An administrator makes tokens with ", h("code", "ruld token"), "."),
  );
}

// Changes to the daemon: asked for in a dialog or made at once, and then reported.
import { h, render } from "./dom.js";
import { capitalised } from "./format.js";
import { redraw, refresh } from "./live.js";
import { problem } from "./parts.js";

const NOTICE_MS = 6000;

/** @type {{text: string, failed: boolean} | undefined} */
let latest;

/** @param {string} text */
function announce(text, failed = false) {
  const mine = (latest = { text, failed });
  redraw();
  if (!failed) setTimeout(() => latest === mine && dismiss(), NOTICE_MS);
}

function dismiss() {
  latest = undefined;
  redraw();
}

export const notice = () =>
  h(
    "div.notices",
    { role: "status" },
    latest &&
      h(
        "div.notice",
        { class: latest.failed && "problem" },
        latest.text,
        h("button.quiet", { onclick: dismiss }, "Dismiss"),
      ),
  );

/** @param {Promise<any>} work @param {string} [done] What to say afterwards, unless the work gives that. */
export function act(work, done) {
  work
    .then(
      (said) => announce(done ?? said),
      (error) => announce(capitalised(error.message), true),
    )
    .then(refresh);
}

/**
 * Opens a form. It stays open, with the daemon's reason, if `submit` fails.
 * @param {object} form
 * @param {string} form.title
 * @param {import("./dom.js").Content} form.content
 * @param {string} form.verb On the button that confirms.
 * @param {(values: Record<string, any>) => Promise<string>} form.submit Gives what to say afterwards.
 */
export function ask({ title, content, verb, submit }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-label", title);
  dialog.onclose = () => dialog.remove();

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(/** @type {HTMLFormElement} */ (event.target)));
    draw(true);
    try {
      announce(await submit(values));
      dialog.close();
      refresh();
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      if (dialog.open) draw(false, message);
      else announce(capitalised(message), true);
    }
  }

  /** @param {boolean} busy @param {string} [error] */
  function draw(busy, error) {
    const buttons = h(
      "div.tools.end",
      { key: "buttons" },
      h("button", { type: "button", onclick: () => dialog.close() }, "Close"),
      h("button.primary", { disabled: busy }, busy ? "Working…" : verb),
    );
    render(dialog, h("form.stack", { onsubmit }, h("h2", title), content, error && problem(error), buttons));
  }

  draw(false);
  dialog.showModal();
}

/** The number in a form's field, or undefined if it was left empty. @param {string} text */
export const optionalNumber = (text) => (text === "" ? undefined : Number(text));

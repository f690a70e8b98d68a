// The next step, for a daemon or a fleet that has nothing to show yet.
import { fleetPath, token } from "./api.js";
import { h } from "./dom.js";
import { uploadModel } from "./model_actions.js";
import { command, panel } from "./parts.js";
import { fleetLink } from "./route.js";
import { mayAdminister } from "./session.js";

/** @param {string} text */
const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** A command that posts a file to this daemon. @param {string} file @param {string} path */
function post(file, path) {
  const authorization = token() ? ' -H "Authorization: Bearer $RULD_TOKEN"' : "";
  return `curl${authorization} --data-binary @${file} ${shellWord(new URL(path, location.href).href)}`;
}

export function welcome() {
  const train = "ruld train history.csv --events events.csv --out model.safetensors";
  return h(
    "div.narrow.roomy.stack",
    h("h1", "No fleets yet"),
    h("p.muted", "A fleet is a set of like machines that share their sensors and one model."),
    panel(
      "Start from your history",
      mayAdminister() && h("button.primary", { onclick: () => uploadModel() }, "Upload a model"),
      h("p", "Train a model on past readings and failures, then upload it. That creates the fleet."),
      command(`${train}\n${post("model.safetensors", `${fleetPath("pumps", "models")}?activate=true`)}`),
    ),
    panel(
      "Or look around first",
      null,
      h("p", "This starts another daemon, with simulated pumps."),
      command("ruld demo --listen 127.0.0.1:8471"),
    ),
  );
}

/** @param {Fleet} fleet */
export const awaitingReadings = (fleet) =>
  panel(
    "No readings yet",
    mayAdminister() && h("a.button.primary", { href: fleetLink(fleet.name, "data") }, "Upload a CSV"),
    h(
      "p",
      `An asset appears with its first reading. Send a table with the columns asset, ${fleet.clock} and the sensors.`,
    ),
    command(post("readings.csv", fleetPath(fleet.name, "readings"))),
  );

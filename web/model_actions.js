// Changes to a fleet's models. Each is confirmed first.
import { call, fleetPath, withQuery } from "./api.js";
import { ask, optionalNumber } from "./dialog.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { field } from "./parts.js";
import { choose } from "./route.js";

const CONSEQUENCE = "Every asset's prediction is recomputed, and alarms may change.";
const reasonField = () => field("Reason (optional)", { name: "comment", autocomplete: "off" });

/** @param {string} path @param {string} comment */
async function switchModel(path, comment) {
  const { version, rebuilding } = await call("POST", path, { comment: comment || undefined });
  choose({ version: null });
  return `Model ${version} is active${rebuilding ? `, with ${counted(rebuilding, "asset")} still to recompute` : ""}.`;
}

/** @param {Fleet} fleet @param {number} version @param {Comparison | undefined} comparison */
export const activate = (fleet, version, comparison) =>
  ask({
    title: `Activate model ${version}`,
    content: [
      h(
        "p.callout",
        { class: comparison?.verdict !== "better" && "doubtful" },
        comparison?.reason ?? "It has not been compared yet.",
      ),
      h("p", CONSEQUENCE),
      reasonField(),
    ],
    verb: "Activate",
    submit: ({ comment }) => switchModel(fleetPath(fleet.name, "models", version, "activate"), comment),
  });

/** @param {Fleet} fleet @param {number} previous */
export const rollBack = (fleet, previous) =>
  ask({
    title: `Roll back to model ${previous}`,
    content: [h("p", `It takes over from model ${fleet.model}. ${CONSEQUENCE}`), reasonField()],
    verb: "Roll back",
    submit: ({ comment }) => switchModel(fleetPath(fleet.name, "models", "rollback"), comment),
  });

/** @param {Fleet} fleet */
export function train(fleet) {
  /** @param {string} text @param {string} name */
  const number = (text, name) => field(text, { name, type: "number", min: 1, placeholder: "Default" });
  ask({
    title: "Train a model",
    content: [
      h(
        "p",
        `It learns from this fleet's stored lives. ${fleet.model ? `Model ${fleet.model} goes on answering meanwhile.` : ""}`,
      ),
      h(
        "div.fields",
        number("Epochs", "epochs"),
        number("Ensemble members", "members"),
        number("Cap, in steps", "cap"),
      ),
    ],
    verb: "Start training",
    async submit(values) {
      const options = Object.entries(values).map(([name, text]) => [name, optionalNumber(text)]);
      await call("POST", fleetPath(fleet.name, "trainings"), Object.fromEntries(options));
      choose({ version: null });
      return "The training has started.";
    },
  });
}

/** @param {Fleet} [fleet] Without one, the upload creates it. */
export const uploadModel = (fleet) =>
  ask({
    title: "Upload a model",
    content: [
      !fleet && field("Name of the fleet", { name: "name", required: true }),
      field("Model file", { name: "file", type: "file", required: true }),
      fleet?.model && h("p.muted", "It stays a candidate until you activate it."),
    ],
    verb: "Upload",
    async submit({ name, file }) {
      const path = withQuery(fleetPath(fleet?.name ?? name, "models"), { activate: !fleet?.model });
      return `Model ${(await call("POST", path, file)).version} is uploaded.`;
    },
  });

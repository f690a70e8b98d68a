// The rules by which a fleet raises alarms on remaining life.
import { call, fleetPath } from "./api.js";
import { ask, optionalNumber } from "./dialog.js";
import { h } from "./dom.js";
import { percent, span } from "./format.js";
import { field } from "./parts.js";

/** @param {Fleet} fleet */
export function thresholdsText({ thresholds, unit }) {
  const { enabled, horizon, warning, critical } = thresholds;
  if (!enabled) return "alarms are off";
  if (warning === null) return "";
  return horizon
    ? `warning at a ${percent(warning)} chance of failing within ${span(horizon, unit)} ${unit}, critical at ${percent(critical)}`
    : `warning when as few as ${span(warning, unit)} ${unit} may be left, critical at ${span(critical, unit)}`;
}

/** @param {Fleet} fleet */
export function editThresholds(fleet) {
  /** @param {string} text @param {"warning" | "critical" | "horizon"} name */
  const number = (text, name) =>
    field(text, { name, type: "number", min: 0, step: "any", value: fleet.alarms?.[name] });
  ask({
    title: "Alarm thresholds",
    content: [
      thresholdsText(fleet) && h("p.callout", `Now: ${thresholdsText(fleet)}.`),
      h(
        "p",
        `Thresholds are ${fleet.unit} left, at the low end of the interval. With a horizon, they are chances from 0 to 1 of failing within it. An empty one takes its default.`,
      ),
      number("Warning", "warning"),
      number("Critical", "critical"),
      number(`Horizon in ${fleet.unit} (optional)`, "horizon"),
      h(
        "label.check",
        h("input", { type: "checkbox", name: "enabled", checked: fleet.thresholds.enabled }),
        "Raise alarms. Without this, standing ones are cleared.",
      ),
    ],
    verb: "Save",
    async submit({ enabled, ...values }) {
      const stated = Object.entries(values).map(([name, text]) => [name, optionalNumber(text)]);
      await call("PATCH", fleetPath(fleet.name), {
        alarms: { ...fleet.alarms, ...Object.fromEntries(stated), enabled: enabled ? undefined : false },
      });
      return "The thresholds are saved.";
    },
  });
}

// The sensors that drive an asset's prediction, in a sentence and in bars.
import { lifeLaw } from "./asset_knowledge.js";
import { h } from "./dom.js";
import { measure, signed, unitOf } from "./format.js";
import { empty, meter, panel, table, when, wrappable } from "./parts.js";
import { causes, fullCause } from "./prediction.js";

const NAMED = 3;
const LISTED = 7;

/** @param {Fleet} fleet @param {Explanation} explanation */
function sentence(fleet, explanation) {
  const [first, ...others] = causes(explanation)
    .slice(0, NAMED)
    .map((sensor) => fullCause(fleet, sensor));
  if (!first) return "No sensor shortens the predicted life by much.";
  return [
    "Mainly, ",
    first,
    ".",
    others.map((other, i) => [i ? ", and " : " Also, ", other]),
    others.length > 0 && ".",
  ];
}

/** @param {Fleet} fleet @param {Explanation} explanation */
function drivers(fleet, { sensors, unit, cap }) {
  const size = (/** @type {Driver} */ sensor) => Math.abs(sensor.contribution ?? 0);
  // Small effects must look small, even when they are the largest.
  const scale = Math.max(...sensors.map(size), (cap ?? 0) / 4) || 1;
  /** @param {Driver} sensor */
  const name = ({ name, unit = unitOf(fleet, name) }) => [wrappable(name), unit && h("span.muted", ` ${unit}`)];
  return table(
    "Sensors by effect",
    [
      { title: "Sensor", class: "name", cell: name },
      { title: "Measured", class: "number", cell: ({ value, expected }) => measure(value, null, expected) },
      { title: "Expected", class: "number", cell: ({ value, expected }) => measure(expected, null, value) },
      {
        title: `Effect, ${unit}`,
        class: "number",
        cell: (sensor) => h("div.gauge", meter(size(sensor) / scale), signed(sensor.contribution)),
      },
    ],
    sensors.slice(0, LISTED),
  );
}

/** @param {Fleet} fleet @param {import("./live.js").Watched<Explanation>} watched */
export const whyPanel = (fleet, watched) =>
  panel(
    "Why",
    h("span.muted", "at the latest reading"),
    when(watched, (explanation) => {
      if (explanation.rul === null) {
        const ageless = explanation.age === null && explanation.life_law;
        return empty("There is no prediction to explain.", ageless && " The life law needs the asset's age.");
      }
      if (!explanation.sensors.length)
        return lifeLaw(explanation) ?? empty("This prediction does not come from sensor patterns.");
      return [h("p.sentence", sentence(fleet, explanation)), drivers(fleet, explanation)];
    }),
  );

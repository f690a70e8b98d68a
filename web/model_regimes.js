// The operating conditions that a model's gate tells apart.
import { shade } from "./asset_charts.js";
import { h } from "./dom.js";
import { measure, own, percent, unitOf } from "./format.js";
import { panel, table } from "./parts.js";

const SENSORS_SHOWN = 5;

/** How far apart a sensor lies between regimes, against its spread within them. @param {Regime[]} regimes @param {string} name */
function separation(regimes, name) {
  const means = regimes.map((regime) => regime.sensors[name].mean ?? 0);
  const spread = regimes.reduce(
    (sum, regime) => sum + regime.share * (regime.sensors[name].deviation ?? 0),
    0,
  );
  return (Math.max(...means) - Math.min(...means)) / (spread || Number.EPSILON);
}

/** @param {Fleet} fleet @param {Model} model */
export function regimesPanel(fleet, { version, regimes }) {
  if (!regimes?.length) return null;
  const telling = Object.keys(regimes[0].sensors)
    .sort((a, b) => separation(regimes, b) - separation(regimes, a))
    .slice(0, SENSORS_SHOWN);
  /** @param {Regime} regime */
  const name = (regime) => {
    const index = regimes.indexOf(regime);
    return h("span.entry", h("i.swatch.area", { class: shade(index) }), `Regime ${index}`);
  };
  return panel(
    `Regimes of model ${version}`,
    h("span.muted", "typical values of the sensors that tell them apart"),
    table(
      "Regimes",
      [
        { title: "Regime", cell: name },
        { title: "Share", class: "number", cell: (regime) => percent(regime.share) },
        ...telling.map((sensor) => ({
          title: sensor,
          class: "number",
          cell: (/** @type {Regime} */ regime) =>
            measure(own(regime.sensors, sensor)?.mean, unitOf(fleet, sensor)),
        })),
      ],
      regimes,
    ),
  );
}

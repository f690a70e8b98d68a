// Which sensor puts an asset out of range. The model clips such a value, so its effect does not tell.
import { fleetPath } from "./api.js";
import { own } from "./format.js";
import { watch } from "./live.js";

/** In deviations of the training data. If no sensor is this far out, it is the asset's age that is. */
const FAR = 4;

/** @param {Fleet} fleet @param {Explanation | undefined} explanation @returns {Driver | undefined} */
export function outlier(fleet, explanation) {
  if (explanation?.status !== "out_of_range" || explanation.regime === null) return undefined;
  const path = fleetPath(fleet.name, "models");
  /** @type {Model[] | undefined} */
  const models = watch(path, path, { stamp: String(fleet.model) }).data?.models;
  const usual = models?.find(({ version }) => version === explanation.model)?.regimes?.[explanation.regime];
  /** @param {Driver} sensor */
  const distance = ({ name, value }) => {
    const { mean = null, deviation = null } = own(usual?.sensors, name) ?? {};
    return value === null || mean === null || !deviation ? 0 : Math.abs(value - mean) / deviation;
  };
  return explanation.sensors
    .filter((sensor) => distance(sensor) > FAR)
    .sort((a, b) => distance(b) - distance(a))[0];
}

// How the predictions that were really issued turned out.
import { fleetPath } from "./api.js";
import { h } from "./dom.js";
import { counted, percent, signed, span, tenths, whole } from "./format.js";
import { watch } from "./live.js";
import { empty, figure, panel, when } from "./parts.js";

/** In deviations of the training data. */
const NOTABLE_SHIFT = 1;

/** @param {Scorecard} card */
function figures(card) {
  const { unit, warning_time: warning } = card;
  return h(
    "dl.figures",
    figure(
      "Failures warned of",
      `${whole(card.warned)} of ${whole(card.warned + card.missed)}`,
      `${whole(card.missed)} missed`,
    ),
    figure(
      "Mean warning",
      span(warning?.mean, unit),
      card.warned > 0 && `${unit}; shortest ${span(warning?.shortest, unit)}`,
    ),
    figure(
      "False alarms",
      whole(card.false_alarms),
      `${whole(card.replaced_after_alarm)} replaced after an alarm`,
    ),
    figure("RMSE", tenths(card.rmse), card.predictions > 0 && `${unit}; bias ${signed(card.bias)}`),
    figure(
      "Coverage",
      percent(card.coverage),
      `of ${counted(card.predictions, "prediction")}; 90% is the aim`,
    ),
  );
}

/** @param {Scorecard} card */
function drift({ drift }) {
  if (!drift?.sensors.some(({ shift }) => shift !== null)) return null;
  const moved = drift.sensors.filter(({ shift }) => Math.abs(shift ?? 0) >= NOTABLE_SHIFT);
  if (!moved.length)
    return h("p.muted", "Every sensor is, on average, within one deviation of the training data.");
  const list = moved.map(({ name, shift }) => `${name} ${signed(shift)}`).join(", ");
  return h("p", h("b", "Drift from the training data, in deviations: "), `${list}. Wear moves sensors too.`);
}

/** @param {Fleet} fleet */
export function scorecardPanel(fleet) {
  const path = fleetPath(fleet.name, "scorecard");
  return panel(
    "Live scorecard",
    null,
    when(watch(path, path, { everyMs: 30_000 }), (/** @type {Scorecard} */ card) => [
      card.failures || card.replaced || card.false_alarms
        ? figures(card)
        : empty("No life with live predictions has ended yet. Each one that does is scored here."),
      drift(card),
    ]),
  );
}

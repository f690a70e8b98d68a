// The latest training, as it goes.
import { call, fleetPath } from "./api.js";
import { chart } from "./chart.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { ago, counted, duration, label } from "./format.js";
import { watch } from "./live.js";
import { meter, panel, problem } from "./parts.js";
import { mayAdminister } from "./session.js";

/** @param {Training | undefined} training */
export const isUnderWay = (training) => training?.state === "queued" || training?.state === "running";

/** @param {Fleet} fleet @returns {Training | undefined} */
export function latestTraining(fleet) {
  const listPath = fleetPath(fleet.name, "trainings");
  /** @type {Training | undefined} */
  const listed = watch(listPath, listPath).data?.trainings[0];
  if (!listed) return undefined;
  const path = fleetPath(fleet.name, "trainings", listed.id);
  return watch(path, path, isUnderWay(listed) ? { everyMs: 700 } : { stamp: listed.state }).data ?? listed;
}

/** @param {Fleet} fleet @param {Training} training */
const cancel = (fleet, training) =>
  ask({
    title: "Cancel the training",
    content: h("p", "What it has learned so far is lost. The active model is untouched."),
    verb: "Cancel training",
    async submit() {
      await call("DELETE", fleetPath(fleet.name, "trainings", training.id));
      return "The training is cancelled.";
    },
  });

/** @param {Training} training */
function summary({ state, progress, model, activated, requested, by, lives }) {
  const left = progress?.seconds_left;
  const facts = [
    state === "running" && progress && `epoch ${progress.epoch} of ${progress.epochs}`,
    state === "running" && typeof left === "number" && `about ${duration(left)} left`,
    model && `made model ${model}${activated ? " and activated it" : ""}`,
    lives &&
      `${counted(lives.failed, "failed life", "failed lives")}, ${lives.censored} censored, ${lives.held_out} held out`,
    `asked for ${ago(requested)}${by ? ` by ${by}` : ""}`,
  ];
  return h(
    "p",
    h("b", label(state)),
    facts.map((fact) => fact && ` · ${fact}`),
  );
}

/** @param {Training} training */
const lossChart = ({ id, curve, progress }) =>
  chart({
    title: "Loss by epoch",
    x: curve.map(({ epoch }) => epoch),
    xName: "epoch",
    xRange: [1, Math.max(2, progress?.epochs ?? curve.length)],
    version: [id, curve.length],
    series: [
      {
        name: "Training",
        colour: "faint",
        style: "dashed",
        values: curve.map((point) => point.training_loss),
      },
      { name: "Validation", colour: "accent", values: curve.map((point) => point.validation_loss) },
    ],
  });

/** @param {Fleet} fleet @param {Training} training */
export function trainingPanel(fleet, training) {
  const { progress, error, curve } = training;
  return panel(
    "Training",
    isUnderWay(training) &&
      mayAdminister() &&
      h("button", { onclick: () => cancel(fleet, training) }, "Cancel"),
    summary(training),
    isUnderWay(training) && meter(progress ? progress.epoch / progress.epochs : 0),
    error && problem(error),
    curve?.length > 0 && lossChart(training),
  );
}

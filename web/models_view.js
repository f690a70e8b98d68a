// A fleet's models: training, the choice between them, and how the active one is doing.
import { download, fleetPath } from "./api.js";
import { act } from "./dialog.js";
import { h } from "./dom.js";
import { label, localTime, percent, span, tenths } from "./format.js";
import { watch } from "./live.js";
import { rollBack, train, uploadModel } from "./model_actions.js";
import { comparisonPanel } from "./model_comparison.js";
import { regimesPanel } from "./model_regimes.js";
import { scorecardPanel } from "./model_scorecard.js";
import { isUnderWay, latestTraining, trainingPanel } from "./model_training.js";
import { empty, heading, moment, pageOffset, pager, panel, table, when } from "./parts.js";
import { linkWith, route } from "./route.js";
import { mayAdminister } from "./session.js";

const PAGE = 8;

/** @param {Registry} registry @param {number} version */
function standing({ active, decisions }, version) {
  if (version === active) return "active";
  const served = decisions.some(
    (decision) => decision.version === version && decision.action !== "left_candidate",
  );
  return served ? "earlier" : "candidate";
}

/** The model that a rollback would bring back. @param {Registry} registry */
const predecessor = ({ active, decisions }) =>
  decisions.find(({ action, version }) => action === "activated" && version === active)?.previous;

/** @param {Fleet} fleet @param {Registry} registry @param {Model[]} models @param {Model} chosen */
function versionsPanel(fleet, registry, models, chosen) {
  /** @param {Model} model */
  const save = ({ version }) =>
    act(
      download(fleetPath(fleet.name, "models", version, "file"), `${fleet.name}-${version}.safetensors`),
      "The model is downloaded.",
    );
  /** @param {Model} model */
  const state = ({ version }) =>
    h(version === registry.active ? "b" : "span", label(standing(registry, version)));
  const first = pageOffset();
  return panel(
    "Versions",
    pager(models.length, PAGE),
    table(
      "Models, newest first",
      [
        {
          title: "Model",
          cell: ({ version }) => h("a", { href: linkWith({ version }) }, `Model ${version}`),
        },
        { title: "State", cell: state },
        { title: "Added", class: "wide", cell: (model) => localTime(model.created) },
        { title: `Cap, ${fleet.unit}`, class: "number wide", cell: (model) => span(model.cap, fleet.unit) },
        { title: "Validation RMSE", class: "number", cell: (model) => tenths(model.scores?.rmse) },
        { title: "Coverage", class: "number wide", cell: (model) => percent(model.scores?.coverage) },
        {
          title: "File",
          class: "number",
          cell: (model) => h("button.quiet", { onclick: () => save(model) }, "Download"),
        },
      ],
      models.slice(first, first + PAGE),
      (model) => ({ key: model.version, class: model === chosen && "chosen" }),
    ),
    chosen.note && h("p", h("b", `Model ${chosen.version}: `), `${chosen.note}.`),
  );
}

/** @param {Decision[]} decisions */
function decisionsPanel(decisions) {
  const first = pageOffset("decisions");
  return panel(
    "Decisions",
    pager(decisions.length, PAGE, "decisions"),
    table(
      "Decisions, newest first",
      [
        { title: "When", class: "moment", cell: (decision) => moment(decision.time) },
        {
          title: "What",
          class: "moment",
          cell: ({ action, version }) => `${label(action)}: model ${version}`,
        },
        { title: "By", class: "wide", cell: (decision) => decision.by },
        { title: "Reason", class: "name", cell: (decision) => decision.reason },
      ],
      decisions.slice(first, first + PAGE),
    ),
  );
}

/** @param {Fleet} fleet @param {Registry} registry */
function registryPanels(fleet, registry) {
  const models = registry.models.toSorted((a, b) => b.version - a.version);
  if (!models.length) {
    return panel(
      "Versions",
      null,
      empty("There is no model yet. Train one once failures are recorded, or upload one."),
    );
  }
  const numbered = (/** @type {number | null} */ version) =>
    models.find((model) => model.version === version);
  const waiting = standing(registry, models[0].version) === "candidate" ? models[0] : undefined;
  const chosen = numbered(Number(route().query.version)) ?? waiting ?? numbered(registry.active) ?? models[0];
  return [
    versionsPanel(fleet, registry, models, chosen),
    comparisonPanel(fleet, chosen.version, registry.active),
    registry.active && scorecardPanel(fleet),
    regimesPanel(fleet, chosen),
    registry.decisions.length > 0 && decisionsPanel(registry.decisions),
  ];
}

/** @param {Fleet} fleet */
export function modelsView(fleet) {
  const path = fleetPath(fleet.name, "models");
  /** @type {import("./live.js").Watched<Registry>} */
  const registry = watch(path, path);
  const training = latestTraining(fleet);
  const previous = registry.data && predecessor(registry.data);
  return [
    heading(
      "Models",
      fleet.model
        ? `Model ${fleet.model} is active for ${fleet.name}`
        : `No model is active for ${fleet.name}`,
      mayAdminister() && [
        previous && h("button", { key: "back", onclick: () => rollBack(fleet, previous) }, "Roll back"),
        h("button", { onclick: () => uploadModel(fleet) }, "Upload a model"),
        h("button.primary", { onclick: () => train(fleet), disabled: isUnderWay(training) }, "Train a model"),
      ],
    ),
    training && trainingPanel(fleet, training),
    when(registry, (data) => registryPanels(fleet, data)),
  ];
}

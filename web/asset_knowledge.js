// What the fleet's expert knowledge says of an asset: residuals, and which expert is believed.
import { differenceChart, sharesChart, whenCharted } from "./asset_charts.js";
import { h } from "./dom.js";
import { chance, measure, percent, unitOf } from "./format.js";
import { meter, panel, table } from "./parts.js";

/** @param {string} name @param {Expert[]} experts @param {string | undefined} unit */
const expertTable = (name, experts, unit) =>
  table(
    `Experts on ${name}`,
    [
      { title: "Expert", class: "name", cell: (expert) => expert.name },
      { title: unit ? `Says, ${unit}` : "Says", class: "number", cell: (expert) => measure(expert.value) },
      { title: "Validity", class: "number", cell: (expert) => percent(expert.validity) },
      {
        title: "Weight",
        class: "number",
        cell: ({ weight }) => h("div.gauge", meter(weight ?? 0), percent(weight)),
      },
    ],
    experts,
  );

/** @param {import("./asset_charts.js").Timeline} line @param {Expectation} now @param {number} place */
function expectation(line, now, place) {
  const { name, measured, expected, residual, experts } = now;
  const unit = now.unit ?? unitOf(line.fleet, name);
  const values = line.points.map((point) => point.expected?.[place]?.residual);
  const names = experts.map((expert) => expert.name);
  const reading = ` is ${measure(measured, unit)} where the experts expect ${measure(expected, unit)}`;
  return h(
    "div.columns.lead",
    { key: name },
    h(
      "div.stack",
      whenCharted(line, () => [
        differenceChart(line.axis, `Residual of ${name}${unit ? `, ${unit}` : ""}`, values),
        names.length > 1 &&
          sharesChart(
            line,
            `Weights for ${name}`,
            names,
            (point, i) => point.expected?.[place]?.experts[i]?.weight,
          ),
      ]),
    ),
    h(
      "div.stack",
      h("p.sentence", h("b", name), `${reading}, a residual of ${measure(residual, unit)}.`),
      expertTable(name, experts, unit),
    ),
  );
}

/** How much of the predicted life is owed to knowledge, and to which expert. @param {Explanation} explanation */
export function lifeLaw({ life_law: law, basis, unit }) {
  if (!law) return null;
  const sentence =
    basis === "knowledge"
      ? "The predicted life comes from knowledge alone, not from patterns in the sensors."
      : [h("b", chance(law.knowledge_share)), " of the predicted life is from knowledge, the rest from data."];
  return [h("p.sentence", sentence), expertTable("remaining life", law.experts, unit)];
}

/** @param {import("./asset_charts.js").Timeline} line @param {Explanation | undefined} explanation */
export function knowledgePanel(line, explanation) {
  if (!explanation) return null;
  // Where a law is all there is, it is shown as the Why.
  const law = explanation.sensors.length > 0 && lifeLaw(explanation);
  const parts = (explanation.expected ?? []).map((now, place) => expectation(line, now, place));
  if (law) parts.push(h("div.columns.lead", law));
  return parts.length > 0 && panel("Expert knowledge", null, h("div.parted", parts));
}

// What the fleet's expert knowledge says of an asset: residuals, and which expert is believed.
import { differenceChart, sharesChart, whenCharted } from "./asset_charts.js";
import { h } from "./dom.js";
import { measure, percent } from "./format.js";
import { meter, panel, table } from "./parts.js";

/** @param {string} name @param {Expert[]} experts */
const expertTable = (name, experts) =>
  table(
    `Experts on ${name}`,
    [
      { title: "Expert", class: "name", cell: (expert) => expert.name },
      { title: "Says", class: "number", cell: (expert) => measure(expert.value) },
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
function expectation(line, { name, unit, measured, expected, residual, experts }, place) {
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
      expertTable(name, experts),
    ),
  );
}

/** @param {import("./asset_charts.js").Timeline} line @param {Explanation | undefined} explanation */
export function knowledgePanel(line, explanation) {
  const { expected, life_law: law } = explanation ?? {};
  if (!expected?.length && !law) return null;
  return panel(
    "Expert knowledge",
    null,
    law &&
      h(
        "div.columns.lead",
        h(
          "p.sentence",
          h("b", percent(law.knowledge_share)),
          " of the predicted life comes from knowledge, and the rest from data.",
        ),
        expertTable("remaining life", law.experts),
      ),
    expected?.map((now, place) => expectation(line, now, place)),
  );
}

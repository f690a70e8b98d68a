// The paper's Figures 2 and 3 as one SVG: a column for each configuration, and over the number of
// clusters used, how many runs used so many, their NMI and their RMSE.
import { deviation, mean } from "./runs.mjs";

const [LEFT, TOP, WIDTH, HEIGHT, GAP] = [60, 36, 190, 110, 26];
const PAPER_BASELINE = [12.49 - 0.28, 12.49 + 0.28];

const text = (x, y, words, more = 'text-anchor="middle"') => `<text x="${x}" y="${y}" ${more}>${words}</text>`;
const box = (x, y, width, height, paint) => `<rect x="${x}" y="${y}" width="${width}" height="${height}" ${paint}/>`;

function panel({ experts, runs }, { key, low, high }, left, top) {
  const x = (clusters) => Math.round(left + ((clusters - 0.5) / experts) * WIDTH);
  const y = (value) => Math.round(top + ((high - value) / (high - low)) * HEIGHT);
  const parts = [box(left, top, WIDTH, HEIGHT, 'fill="none" stroke="#999"')];
  if (key === "rmse") {
    const [bottom, upper] = PAPER_BASELINE.map(y);
    parts.push(box(left, upper, WIDTH, bottom - upper, 'fill="#2a4" opacity="0.25"'));
  }
  for (const value of [low, high]) parts.push(text(left - 4, y(value) + 4, value, 'text-anchor="end"'));
  for (let clusters = 1; clusters <= experts; clusters++) {
    parts.push(text(x(clusters), top + HEIGHT + 13, clusters));
    const values = runs.filter((run) => run.clusters === clusters).map((run) => run[key]);
    if (!values.length) continue;
    if (!key) {
      parts.push(box(x(clusters) - 7, y(values.length), 14, y(0) - y(values.length), 'fill="#36a"'));
      continue;
    }
    const [middle, spread] = [mean(values), deviation(values)];
    parts.push(`<path d="M${x(clusters)} ${y(middle - spread)}V${y(middle + spread)}" stroke="#36a"/>`);
    parts.push(`<circle cx="${x(clusters)}" cy="${y(middle)}" r="3.5" fill="#36a"/>`);
  }
  return parts;
}

export function plot(results) {
  const errors = results.flatMap(({ runs }) => runs.map((run) => run.rmse));
  const rows = [
    { label: "Runs", low: 0, high: results[0].runs.length },
    { label: "NMI", key: "nmi", low: 0, high: 1 },
    { label: "Test RMSE", key: "rmse", low: Math.floor(Math.min(12, ...errors) - 0.3), high: Math.ceil(Math.max(13, ...errors) + 0.3) },
  ];
  const leftOf = (column) => LEFT + column * (WIDTH + GAP);
  const topOf = (row) => TOP + row * (HEIGHT + GAP);
  const [width, height] = [leftOf(results.length), topOf(rows.length) + 24];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="11">`,
    box(0, 0, width, height, 'fill="#fff"'),
    ...results.map(({ name }, column) => text(leftOf(column) + WIDTH / 2, TOP - 12, name)),
    ...rows.map(({ label }, row) => text(-topOf(row) - HEIGHT / 2, 22, label, 'text-anchor="middle" transform="rotate(-90)"')),
    ...results.flatMap((result, column) => rows.flatMap((axis, row) => panel(result, axis, leftOf(column), topOf(row)))),
    text(width / 2, height - 12, "Clusters used. Dots are means with their standard deviation; the green band is the paper's MLP-LSTM-MLP."),
    "</svg>\n",
  ].join("\n");
}

// Reruns Table I and the measurements of Figures 2 and 3 of Chaoub et al. (2022) on FD002.
// RUNS sets the number of seeds (3; the paper has 20), and JOBS how many train at once.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { root } from "../system/harness.mjs";
import { plot } from "./reproduce-plot.mjs";
import { data, evaluateTest, printTable, seeds, summary, train } from "./runs.mjs";

const configurations = [
  { name: "MLP-LSTM-MLP", experts: 1, loss: "simple", paper: "12.49 ± 0.28" },
  { name: "Simple GMoE, m = 6", experts: 6, loss: "simple" },
  { name: "Simple GMoE, m = 9", experts: 9, loss: "simple" },
  { name: "Constrained GMoE, m = 6", experts: 6, loss: "constrained", paper: "12.59 ± 0.54" },
  { name: "Constrained GMoE, m = 9", experts: 9, loss: "constrained", paper: "12.72 ± 0.62" },
];

async function measure({ name, experts, loss }, seed) {
  const options = ["--cap", "130", "--preset", "paper", "--experts", `${experts}`, "--loss", loss];
  const scores = await evaluateTest(await train(data("cmapss/train_FD002.txt"), seed, options), "FD002");
  const run = { rmse: scores.model.last.rmse, clusters: scores.regimes.used, nmi: scores.regimes.nmi };
  console.error(`${name}, seed ${seed}: ${JSON.stringify(run)}`);
  return run;
}

const results = await Promise.all(
  configurations.map(async (each) => ({ ...each, runs: await Promise.all(seeds.map((seed) => measure(each, seed))) })),
);
printTable(
  ["Model", "RMSE in the paper", "RMSE", "NMI", "Clusters in each run"],
  results.map(({ name, paper, runs }) => [
    name,
    paper ?? "",
    summary(runs.map((run) => run.rmse)),
    summary(runs.map((run) => run.nmi)),
    runs.map((run) => run.clusters).join(", "),
  ]),
);
mkdirSync(join(root, "build"), { recursive: true });
const path = join(root, "build/reproduce.svg");
writeFileSync(path, plot(results.filter(({ experts }) => experts > 1)));
console.log(`The plot is in ${path}`);

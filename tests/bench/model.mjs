// The model beside ONNX Runtime and PyTorch, on one core. By itself:
//   node tests/bench/model.mjs PYTHON DEFAULT_MODEL PAPER_MODEL train_FD002.txt test_FD002.txt
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { binary, root } from "../system/harness.mjs";

const MOST_DIFFERENCE = 0.01;
const speed = join(dirname(binary), "tests/bench/model_speed");
const env = { ...process.env, OPENBLAS_NUM_THREADS: "1", OMP_NUM_THREADS: "1", MKL_NUM_THREADS: "1" };
const jsonFrom = (program, args) => JSON.parse(execFileSync(program, args, { env }));

function rowsOf(preset, { singly, batched, epoch, onnxruntime, torch }) {
  const steps = (how, { ours, ...peers }, target) =>
    [["peer", "", target], ["network", ", the networks alone,"]].map(([key, scope, goal]) => ({
      work: `A step of the ${preset} model, ${how}`,
      unit: "steps/s",
      ours,
      peer: peers[key],
      peerName: `ONNX Runtime ${onnxruntime}${scope}`,
      ratio: ours / peers[key],
      target: goal,
    }));
  return [
    ...steps("singly", singly, preset === "paper" ? 4 : undefined),
    ...steps("in batches of 256", batched, preset === "default" ? 2 : undefined),
    { work: `An epoch of one ${preset} network`, unit: "s", ours: epoch.ours, peer: epoch.peer, peerName: `PyTorch ${torch}`, ratio: epoch.peer / epoch.ours, target: 2 },
  ];
}

/**
 * Returns the table's `rows` and, by preset:
 * - `agreement`: the largest difference in cycles between ONNX Runtime and `ruld predict`;
 * - `sgemmShare`: the matrix products of batched steps, as a share of `sgemmFlops`.
 *
 * It fails if a peer predicts otherwise than ruld, or has another loss after the same epoch.
 */
export async function benchModel({ python, models, trainFile, testFile }) {
  const results = [];
  let sgemmFlops = 0;
  for (const [preset, model] of Object.entries(models)) {
    const options = Object.entries({ ruld: binary, speed, model, train: trainFile, test: testFile }).map(([key, value]) => `--${key}=${value}`);
    const result = jsonFrom(python, ["-B", join(root, "tests/bench/model_peers.py"), ...options]);
    assert.ok(result.difference <= MOST_DIFFERENCE, `ONNX Runtime's ${preset} model is ${result.difference} cycles off`);
    const { loss, peerLoss } = result.epoch;
    assert.ok(Math.abs(loss - peerLoss) < 1e-3, `PyTorch's ${preset} loss is ${peerLoss}, and ours ${loss}`);
    sgemmFlops = Math.max(sgemmFlops, jsonFrom(speed, ["sgemm"]).flops);
    results.push([preset, result]);
  }
  const byPreset = (figure) => Object.fromEntries(results.map(([preset, result]) => [preset, figure(result)]));
  return {
    rows: results.flatMap(([preset, result]) => rowsOf(preset, result)),
    agreement: byPreset((result) => result.difference),
    sgemmShare: byPreset((result) => (result.stepFlops * result.batched.ours) / sgemmFlops),
    sgemmFlops,
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [python, usual, paper, trainFile, testFile] = process.argv.slice(2);
  assert.ok(testFile, "Give PYTHON DEFAULT_MODEL PAPER_MODEL TRAIN_FILE TEST_FILE.");
  const { rows, ...figures } = await benchModel({ python, models: { default: usual, paper }, trainFile, testFile });
  console.table(rows.map((row) => JSON.parse(JSON.stringify(row, (_, value) => (typeof value === "number" ? Number(value.toPrecision(3)) : value)))));
  console.log(figures);
}

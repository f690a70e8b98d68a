// A simulated hybrid electric vehicle with the four driving modes of Beyer et al.: electric, hybrid,
// brake and drag. Nothing here is measured. The target is battery power in kW, negative when
// discharging. `knowledge()` is what an engineer would have: two maps and a formula from data
// sheets, each a little off, rough ranges for them, and nothing for the hybrid mode.
//
//   node tests/bench/vehicle.mjs [ROWS [SEED]] > vehicle.csv
//   node tests/bench/vehicle.mjs spec > vehicle.json
import { fileURLToPath } from "node:url";
import { seeded } from "../system/random.mjs";

const NOISE_KW = 0.3;
const REAL = { copper: 1, iron: 1, regeneration: 0.8, drag: 0.55 };
const DATA_SHEET = { copper: 0.92, iron: 1.08, regeneration: 0.82, drag: 0.57 };

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const shaftPower = (speed, torque) => 0.005 * speed * torque;

/** Winding, iron and inverter losses. Field weakening adds to them from 45 km/h. */
function losses(speed, torque, car) {
  const weakening = 1 + (Math.max(0, speed - 45) / 60) ** 2;
  return car.copper * 1.6e-4 * torque ** 2 * weakening + car.iron * 1.2e-3 * speed ** 1.5 + 0.2;
}

const electric = (speed, torque, car) => -shaftPower(speed, torque) - losses(speed, torque, car);

/** Regeneration fades out at a crawl, and yields to the friction brakes in a hard stop. */
function brake(speed, torque, car) {
  const fade = clamp((speed - 5) / 15, 0, 1);
  const stability = 1 - 0.6 * clamp((-torque - 120) / 80, 0, 1);
  const available = Math.min(130, 24 / shaftPower(Math.max(speed, 1), 1));
  const taken = fade * stability * Math.min(-torque * car.regeneration, available);
  return shaftPower(speed, taken) - losses(speed, taken, car);
}

const drag = (speed, torque, car) => -car.drag * shaftPower(speed, torque) - losses(speed, 0, car);

/** The engine is moved towards its best load, further when the charge is low; the motor boosts. */
function hybrid({ speed, torque, soc, temperature }) {
  const best = 95 + 0.25 * speed + 1.1 * (55 - soc) + 0.3 * Math.max(0, 15 - temperature);
  const motor = 60 * Math.tanh((torque - best) / 90);
  return -shaftPower(speed, motor) - losses(speed, motor, REAL);
}

function modeOf({ speed, torque, soc }) {
  if (torque < -15 - 0.15 * speed) return "brake";
  if (torque < 0) return "drag";
  return speed < 20 + 0.5 * soc && torque < 170 ? "electric" : "hybrid";
}

/** What the cells can give and take. */
function limits({ soc, temperature }) {
  const warmth = Math.min(1, 0.7 + 0.015 * temperature);
  return [-(20 + 0.3 * soc) * warmth, (40 - 0.25 * soc) * warmth];
}

/** CSV of independent samples: five inputs, the power and the true mode. */
export function vehicle(rows, seed) {
  const random = seeded(seed);
  const between = (low, high) => low + (high - low) * random();
  const normal = () => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  const lines = ["speed,torque,soc,temperature,auxiliary,power,mode"];
  while (lines.length <= rows) {
    const pedal = random();
    const state = {
      speed: random() < 0.6 ? between(0, 60) : between(40, 140),
      torque: pedal < 0.6 ? 220 * random() ** 1.5 : pedal < 0.78 ? between(-30, 0) : between(-220, -20),
      soc: between(30, 80),
      temperature: clamp(22 + 10 * normal(), -10, 50),
      auxiliary: between(0.3, 2.5),
    };
    const mode = modeOf(state);
    const drive = mode === "hybrid" ? hybrid(state) : { electric, brake, drag }[mode](state.speed, state.torque, REAL);
    const power = clamp(drive - state.auxiliary + NOISE_KW * normal(), ...limits(state));
    lines.push([...Object.values(state), power].map((value) => value.toFixed(3)).join(",") + "," + mode);
  }
  return lines.join("\n") + "\n";
}

function map(power, speed, torque) {
  const values = speed.map((v) => torque.map((t) => Number(power(v, t, DATA_SHEET).toFixed(2))));
  return { table: { rows: { speed }, columns: { torque }, values }, formula: "table - auxiliary" };
}

const grid = (from, to, step) => Array.from({ length: (to - from) / step + 1 }, (_, i) => from + i * step);

/** The spec, with the paper's sizes: four hidden units in the gate and in the learned expert. */
export function knowledge() {
  const warmth = "min(1, 0.7 + 0.015 * temperature)";
  return {
    target: "power",
    inputs: ["speed", "torque", "soc", "temperature", "auxiliary"],
    limits: [`-(20 + 0.3 * soc) * ${warmth}`, `(40 - 0.25 * soc) * ${warmth}`],
    gate: { hidden: 4 },
    experts: [
      {
        name: "electric",
        ...map(electric, grid(0, 70, 10), grid(0, 180, 20)),
        valid: { speed: [null, 62], torque: [0, 175] },
      },
      {
        name: "brake",
        ...map(brake, grid(0, 140, 5), grid(-220, 0, 20)),
        valid: { torque: [null, -14] },
      },
      {
        name: "drag",
        formula: `-${DATA_SHEET.drag} * 0.005 * speed * torque - ${DATA_SHEET.iron} * 0.0012 * speed^1.5 - 0.2 - auxiliary`,
        valid: { torque: [-38, 0] },
      },
      { name: "hybrid", learned: { hidden: 4 } },
    ],
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [rows = 400000, seed = 1] = process.argv.slice(2);
  process.stdout.write(rows === "spec" ? JSON.stringify(knowledge()) + "\n" : vehicle(Number(rows), Number(seed)));
}

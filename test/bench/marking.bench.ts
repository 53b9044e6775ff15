import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { packageRoot } from "../../kernel/support/paths.ts";
import { saveNotebook } from "../support/notebooks.ts";
import { timeMs } from "./harness.ts";

const FEW = Number(process.env.SUBMISSIONS ?? 10);
const MANY = 10 * FEW;

const kernel = (body) => `%%cuda\n__global__ void twice(int n, float* values) {\n${body}\n}`;
const answer = (factor) =>
  `int i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < n) values[i] *= ${factor};`;
const CHECK = `await cuda.exercise("twice", { points: 1 }, () => {
  using values = cuda.toDevice(new Float32Array(1000).fill(21));
  twice.launch({ threads: 1000 }, 1000, values);
  cuda.assertClose(values, 42);
});`;

/** Marks a new class, in which every fifth answer is wrong. No two are alike, so none is in the compile cache. */
function marking(folder, count, flags) {
  return async () => {
    const cwd = mkdtempSync(join(folder, "run-"));
    mkdirSync(join(cwd, "class"));
    saveNotebook(cwd, "lab.ipynb", [kernel(`// BEGIN SOLUTION\n${answer(2)}\n// END SOLUTION`), CHECK]);
    for (let student = 0; student < count; student++) {
      const own = `${answer(student % 5 === 4 ? 3 : 2)} // ${cwd} ${student}`;
      saveNotebook(cwd, `class/${student}.ipynb`, [kernel(own), CHECK, "twice"]);
    }
    const args = ["grade", "lab.ipynb", "class", "--totals", "totals.csv", "--feedback", "pages", ...flags];
    const ms = await timeMs(() =>
      promisify(execFile)(process.execPath, [join(packageRoot, "bin/warpbook.js"), ...args], { cwd }),
    );
    const right = readFileSync(join(cwd, "totals.csv"), "utf8").match(/,1,1,1$/gm).length;
    if (right !== count - Math.floor(count / 5)) throw new Error(`${right} of ${count} submissions passed.`);
    return ms / 1000;
  };
}

export default async function (bench) {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-bench-"));
  // With more jobs than the small class has students, it would be marked in one go, and say nothing of growth.
  const jobs = Math.min(5, availableParallelism());
  const flags = ["--device", "sim", "--jobs", String(jobs)];
  try {
    await bench.compare({
      title: `warpbook grade, a lab of one kernel, simulated, ${jobs} at once`,
      unit: "s",
      rounds: 3,
      warmUp: 0,
      contenders: Object.fromEntries(
        [FEW, MANY].map((count) => [`${count} submissions`, marking(folder, count, flags)]),
      ),
      targets: [{ of: `${MANY} submissions`, to: `${FEW} submissions`, atMost: 12 }],
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

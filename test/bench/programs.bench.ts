import { execFileSync } from "node:child_process";
import { buildNative } from "../../kernel/compiler/index.ts";
import { Executable, Program } from "../../kernel/cudart/index.ts";
import { session, targetOf } from "../../kernel/runtime/index.ts";
import { findProgram } from "../../kernel/toolchain/index.ts";
import { type Bench, timeMs } from "./harness.ts";

const SOURCE = {
  files: [{ name: "peers/program.cu" }],
  headers: {},
  options: ["-O2"],
  folder: import.meta.dirname,
};
const [NATIVE, CHECKED, UNCHECKED] = ["NVIDIA's runtime", "checks on", "checks off"];

export default async function (bench: Bench) {
  if (session.open().driver.simulated) return bench.absent("C++ programs", "no GPU");
  session.hooks.notice = () => {};
  const { path } = await buildNative(SOURCE, targetOf(session.device()));
  const program = new Program(await Executable.build(SOURCE));
  const native = (task) => Number(execFileSync(path, [task]));
  const ours = async (task, checks = true) => {
    // The figure is the run's output, which would also be shown.
    const { write } = process.stdout;
    process.stdout.write = () => true;
    const run = await program
      .run({ args: [task], checks })
      .finally(() => Object.assign(process.stdout, { write }));
    if (run.error) throw run.error;
    return Number(run.stdout);
  };
  const both = (task) => ({ [NATIVE]: () => native(task), [CHECKED]: () => ours(task) });

  for (const task of ["launch", "swapping launch", "launch and wait"]) {
    await bench.compare({
      title: `A small kernel: ${task}`,
      unit: "µs",
      rounds: 3,
      warmUp: 0,
      contenders: { ...both(task), ...(task === "launch" && { [UNCHECKED]: () => ours(task, false) }) },
      targets: [{ of: CHECKED, to: NATIVE, atMost: 2 }],
    });
  }
  for (const task of ["pinned upload", "pinned download", "pageable upload", "pageable download"]) {
    const targets = [{ of: CHECKED, to: NATIVE, atLeast: 0.95 }];
    await bench.compare({
      title: `256 MiB: ${task}`,
      unit: "GB/s",
      rounds: 3,
      warmUp: 0,
      contenders: both(task),
      targets,
    });
  }
  const start = await bench.compare({
    title: "A small program that has been built, from start to end",
    unit: "ms",
    rounds: 5,
    contenders: {
      [NATIVE]: () => timeMs(() => native("start")),
      [CHECKED]: () => timeMs(async () => (await Executable.build(SOURCE)) && ours("start")),
    },
  });
  const extra = Math.round(start[CHECKED] - start[NATIVE]);
  console.log(`  → ${extra} ms more (at most 300: ${extra <= 300 ? "met" : "MISSED"})`);

  const sanitizer = findProgram("compute-sanitizer");
  const sanitized = () =>
    Number(/^[\d.]+/m.exec(execFileSync(sanitizer, [path, "product"], { encoding: "utf8" }))[0]);
  await bench.compare({
    title: "A tiled product of 1024²",
    unit: "ms",
    rounds: 3,
    warmUp: 0,
    contenders: { ...both("product"), memcheck: sanitizer ? sanitized : "no compute-sanitizer" },
    targets: [{ of: "memcheck", to: CHECKED, atLeast: 50 }],
  });
}

import { notebook } from "../../notebook/index.ts";
import { publishAside } from "../output/publish.ts";
import { type CellMagic, refuseArguments } from "./magic.ts";

function formatDuration(ms: number): string {
  if (ms < 0.9995) return `${Math.round(ms * 1000)} µs`;
  if (ms < 999.5) return `${Number(ms.toPrecision(3))} ms`;
  return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
}

export const timeMagic: CellMagic = async ({ args, runBody }) => {
  refuseArguments("%%time", args);
  const start = performance.now();
  const cpuAtStart = process.cpuUsage();
  try {
    await runBody();
  } finally {
    const wall = formatDuration(performance.now() - start);
    const { user, system } = process.cpuUsage(cpuAtStart);
    const caveat = notebook.deviceStatus()?.simulated ? " · simulated device: this is not a GPU's time" : "";
    publishAside("time", `Wall time ${wall} · CPU time ${formatDuration((user + system) / 1000)}${caveat}`);
  }
};

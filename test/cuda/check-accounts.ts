// Compares cuda.memoryInfo() with cuMemGetInfo. It is no test file, because it needs the device to itself:
//
//   WARPBOOK_DEVICE=gpu node scripts/run-typescript.js test/cuda/check-accounts.ts
import { isDeepStrictEqual } from "node:util";
import * as cuda from "../../kernel/index.ts";
import { account, SCENARIOS } from "./memory-scenarios.ts";

const rows = {};
for (const [name, scenario] of Object.entries(SCENARIOS)) {
  const { expected, info, driverFree, unexplained } = account(scenario);
  const { heldBytes, strandedBytes, cachedBytes } = info;
  const ok =
    unexplained === 0 && driverFree === info.freeBytes && isDeepStrictEqual(info, { ...info, ...expected });
  rows[name] = { heldBytes, strandedBytes, cachedBytes, unexplained, ok };
  if (!ok) process.exitCode = 1;
}
console.table(rows);
console.log(cuda.memoryInfo());

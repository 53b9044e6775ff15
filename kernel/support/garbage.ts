import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { once } from "./once.ts";

const garbageCollector = once((): (() => void) => {
  if (globalThis.gc) return globalThis.gc;
  setFlagsFromString("--expose-gc");
  return runInNewContext("gc");
});

export function collectGarbage(): void {
  garbageCollector()();
}

import type { HostBuild } from "../../compiler/index.ts";
import type { Runtime } from "../runtime.ts";

const CLOCK_IMPORT = /^(gettimeofday|clock_gettime|clock|omp_get_wtime)$|chrono.*clock3now/;
const CLOCK_CALL = /\b(\w*[cC]lock::now|gettimeofday|clock_gettime|omp_get_wtime)\s*\(|\bCLOCKS_PER_SEC\b/;

/** A header may mention a clock that is never used, and libstdc++ may import one. So it takes both. */
export function readsClock({ imports, files }: HostBuild): boolean {
  return (
    imports.some((name) => CLOCK_IMPORT.test(name)) &&
    Object.values(files).some((text) => CLOCK_CALL.test(text))
  );
}

/** Tells code that times itself why its figures are not those that it would get without Warpbook. */
export function noteTiming({ session, warnings }: Runtime, by: "events" | "clock"): void {
  if (session.ledger?.driver.simulated) {
    const detail = by === "events" ? "event times are NaN" : "its times say nothing of a GPU";
    warnings.notice("timing", () => `This code times itself, but the device is simulated: ${detail}.`);
  } else if (session.launches > 0) {
    warnings.notice(
      "timing",
      () =>
        "This code times itself, and checks slow it. For true times, turn them off with %checks off or --no-checks.",
    );
  }
}

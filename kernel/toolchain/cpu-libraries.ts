import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Bundle } from "./bundles.ts";
import { SetupError } from "./errors.ts";
import { bundlePrefix, ensureBundle } from "./install.ts";
import { findCudaLibrary } from "./libraries.ts";

export interface CpuLibrary {
  name: string;
  file: string;
  bundle: Bundle;
  /** Its package in Debian and Ubuntu. */
  debian: string;
}

/** What computes the results of each of NVIDIA's libraries on the simulator. */
export const CPU_LIBRARIES: Record<"cuBLAS" | "cuFFT", CpuLibrary> = {
  cuBLAS: {
    name: "OpenBLAS",
    file: "libopenblas.so.0",
    bundle: { id: "openblas-0.3.34", title: "OpenBLAS 0.3", conda: ["libopenblas==0.3.34"] },
    debian: "libopenblas0",
  },
  cuFFT: {
    name: "FFTW",
    file: "libfftw3.so.3",
    bundle: { id: "fftw-3.3.11", title: "FFTW 3.3", conda: ["fftw==3.3.11"] },
    debian: "libfftw3-double3",
  },
};

/** The library's file: Warpbook's own copy, or else the machine's. If there is neither, it is installed. */
export function findCpuLibrary({ name, file, bundle, debian }: CpuLibrary): string {
  const prefix = bundlePrefix(bundle);
  const own = join(prefix, "lib", file);
  const found = existsSync(own) ? own : findCudaLibrary(file);
  if (found) return found;
  try {
    ensureBundle(bundle);
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    throw new SetupError(
      `${error.message}\n  The system's ${name} will do too: on Debian and Ubuntu, ${debian}.`,
    );
  }
  if (existsSync(own)) return own;
  throw new SetupError(`${prefix} is damaged. Delete that folder to install it again.`);
}

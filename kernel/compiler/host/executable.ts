import type { Target } from "../types.ts";
import { cachedBuild, type Recipe } from "./cached-build.ts";
import type { BuildOptions, HostSource, NativeBuild } from "./types.ts";

/** Linked into every program: its output is to arrive as it is printed, and it is not to outlive its parent. */
const COMPANION = `#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
__attribute__((constructor(101))) static void join_notebook(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}
`;

const EXECUTABLE: Recipe<NativeBuild> = {
  native: true,
  async make(steps, sources, architecture) {
    const { options } = steps;
    const added = [
      ...(options.has("-arch") || options.has("-gencode") ? [] : [`-arch=sm_${architecture}`]),
      ...(options.has("-dc") ? ["-rdc=true"] : []),
    ];
    // Line information lets the linker say where an undefined symbol is used.
    const objects = await steps.compile(sources, {
      nvcc: [...options.without("-dc"), ...added],
      host: ["-g1"],
    });
    const companion = steps.write("companion.c", COMPANION);
    const nvcc = [...options.without("-dc", "-x", "-include"), ...added];
    return steps.link([...objects, companion, ...options.linked], { nvcc, host: [] });
  },
  describe: (path, { files, warnings }) => ({ path, files: files.texts, warnings: [...warnings] }),
};

/** Builds an executable on NVIDIA's own runtime. Throws a `CompileError`. */
export function buildNative(
  source: HostSource,
  target: Target,
  options: BuildOptions = {},
): Promise<NativeBuild> {
  return cachedBuild(EXECUTABLE, source, target, options);
}

import { realpathSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, expect, test, vi } from "vitest";
import { buildNative, buildShared, locateNvcc, MAIN_FILE } from "../../kernel/compiler/index.ts";
import { NVCC_BUNDLES } from "../../kernel/toolchain/bundles.ts";
import { installBundle } from "../../kernel/toolchain/install.ts";
import { runWithoutRuntime, SIMULATOR } from "../support/host-builds.ts";
import { run, scratchFolder } from "../support/processes.ts";

let prefix = "";
beforeAll(async () => {
  prefix = realpathSync(await installBundle(NVCC_BUNDLES[13]));
});
afterEach(() => vi.unstubAllEnvs());

test("what the installed nvcc builds loads into Node, on a machine with no compiler of its own", async () => {
  const text = `#include <iostream>
    #include <stdexcept>
    #include <omp.h>
    #include <cuda_profiler_api.h>
    #include <nvtx3/nvToolsExt.h>
    __global__ void k(int* x) { *x = 1; }
    int main() {
      int* x; cudaMallocManaged(&x, 4); nvtxMarkA("allocated");
      try { throw std::runtime_error("caught"); } catch (std::exception& e) { std::cout << e.what() << omp_get_thread_num() << std::endl; }
    }`;
  const source = {
    files: [{ name: MAIN_FILE, text }],
    headers: {},
    options: ["-Xcompiler", "-fopenmp"],
    folder: scratchFolder(),
  };
  vi.stubEnv("PATH", scratchFolder());
  vi.stubEnv("WARPBOOK_NVCC", join(prefix, "bin/nvcc"));
  const build = await buildShared(source, SIMULATOR);
  expect(locateNvcc().host.path).toContain(prefix);
  expect(build).toMatchObject({ toolkit: NVCC_BUNDLES[13].version, watchesHost: true });
  expect(Object.keys(build.files)).toEqual([MAIN_FILE]);
  expect(Object.values(build.calls)).toContainEqual([{ file: MAIN_FILE, line: 8, function: "main" }]);
  expect(await runWithoutRuntime(build)).toMatchObject({ status: 0, stdout: "caught0\n" });
  expect(await run((await buildNative(source, SIMULATOR)).path, [])).toMatchObject({
    status: 0,
    stdout: "caught0\n",
  });
});

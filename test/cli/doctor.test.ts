import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder, warpbook } from "../support/processes.ts";

/** An environment in which the kernelspec of a new `install` comes first. */
async function withKernelspec() {
  const data = scratchFolder();
  const env = { JUPYTER_PATH: data, JUPYTER_DATA_DIR: data };
  expect((await warpbook(["install"], { env })).status).toBe(0);
  return { env, file: join(data, "kernels/warpbook/kernel.json") };
}

async function doctor(env) {
  const { status, stdout } = await warpbook(["doctor", "--json"], { env });
  return { status, ...JSON.parse(stdout) };
}

test("doctor compiles, assembles, launches, catches an overrun and starts the kernelspec", async () => {
  const { status, checks, libraries, ok } = await doctor((await withKernelspec()).env);
  const shown = (words) => ({ status: "ok", detail: expect.stringMatching(words) });
  expect(checks).toMatchObject({
    nvrtc: shown(/1[23]\.\d+\.\d+ compiled a kernel with cuda_fp16\.h, mma\.h and CCCL/),
    assembler: shown(/: \d+ registers, \d+ with checks/),
    launch: shown(/gave the right result/),
    bounds: shown(/was caught/),
    kernelspec: shown(/kernel\.json started, and ran a cell$/),
  });
  expect(checks.launch.detail.includes("simulator")).toBe(process.env.WARPBOOK_DEVICE === "sim");
  expect(libraries).toContainEqual(expect.stringContaining("libnvrtc.so"));
  expect([status, ok]).toEqual([0, true]);
});

test("a kernelspec whose files exist but do not start is a problem, as are a wrong device and an old JupyterLab", async () => {
  const { env, file } = await withKernelspec();
  const bin = scratchFolder();
  writeFileSync(join(bin, "jupyter-lab"), "#!/bin/sh\necho 3.6.8", { mode: 0o755 });
  writeFileSync(join(bin, "nvdisasm"), "#!/bin/sh\necho Cuda compilation tools, release 12.4, V12.4.127", {
    mode: 0o755,
  });
  writeFileSync(join(bin, "main.js"), "process.exit(3)");
  const kernelspec = JSON.parse(readFileSync(file, "utf8"));
  writeFileSync(file, JSON.stringify({ ...kernelspec, argv: kernelspec.argv.with(1, join(bin, "main.js")) }));
  const bare = { PATH: bin, WARPBOOK_HOME: scratchFolder(), MAMBA_EXE: "", CONDA_EXE: "" };
  const { status, checks } = await doctor({ ...env, ...bare, WARPBOOK_DEVICE: "sim:nothing" });
  const problem = (words) => ({ status: "problem", detail: expect.stringMatching(words) });
  expect(checks).toMatchObject({
    kernelspec: problem(/does not work\. The Jupyter kernel exited with status 3/),
    launch: problem(/nothing/),
    bounds: { status: "note", detail: "not tried" },
    jupyter: problem(/jupyter-lab is version 3\.6\.8, not 4/),
    nvdisasm: { status: "ok", detail: `12.4.127 at ${bin}/nvdisasm` },
  });
  expect(status).toBe(1);
});

test("doctor names each problem with its remedy, and exits with 1", async () => {
  const data = scratchFolder();
  mkdirSync(join(data, "kernels/warpbook"), { recursive: true });
  writeFileSync(
    join(data, "kernels/warpbook/kernel.json"),
    JSON.stringify({ argv: ["/gone/node", "/gone.js"] }),
  );
  writeFileSync(join(data, "libnvrtc.so.13"), "not a library");
  const env = { JUPYTER_PATH: data, WARPBOOK_NVRTC: join(data, "libnvrtc.so.13"), WARPBOOK_NVCC: "/gone" };
  const { status, stdout } = await warpbook(["doctor"], { env });
  expect(stdout).toMatch(/✗ NVRTC .*could not be loaded.*→ .*WARPBOOK_NVRTC.*· Launch +not tried/s);
  expect(stdout).toMatch(/✗ Kernelspec .*has moved\s+→ Run `warpbook install` again/);
  expect(status).toBe(1);
});

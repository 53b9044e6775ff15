import { join } from "node:path";
import { type Bundle, NVCC_BUNDLES } from "./bundles.ts";
import { SetupError } from "./errors.ts";
import { bundlePrefix, ensureBundle } from "./install.ts";
import { entries, under } from "./installations.ts";
import { isExecutable, splitPath } from "./programs.ts";

/** By CUDA's major version. Version 13 cannot read code for compute capabilities below 7.5. */
const NVDISASM_BUNDLES: Record<12 | 13, Bundle> = {
  12: { id: "nvdisasm-12.9.88", title: "nvdisasm 12.9", conda: ["cuda-nvdisasm==12.9.88"] },
  13: {
    id: "nvdisasm-13.0.85",
    title: "nvdisasm 13.0",
    conda: ["cuda-nvdisasm==13.0.85"],
    pip: ["nvidia-cuda-nvdisasm==13.0.85"],
  },
};

/** A wheel keeps its programs beside its headers. */
function inPrefix(prefix: string): string[] {
  return [...under(prefix)].flatMap(({ includes }) => includes.map((each) => join(each, "../bin/nvdisasm")));
}

export function nvdisasmBundleFor(major: number): Bundle {
  return NVDISASM_BUNDLES[major === 12 ? 12 : 13];
}

/** Every nvdisasm on this machine, best first, for a cubin from that major version of CUDA. Installs nothing. */
export function nvdisasmPaths(major: number, env: NodeJS.ProcessEnv = process.env): string[] {
  const prefixes = [
    ...[env.CUDA_HOME, env.CUDA_PATH, env.CONDA_PREFIX, env.VIRTUAL_ENV],
    ...["/usr/local/cuda", ...entries("/usr/local", /^cuda-\d/), "/opt/cuda"],
    bundlePrefix(NVCC_BUNDLES[major === 12 ? 12 : 13], env),
  ];
  const paths = [
    ...inPrefix(bundlePrefix(nvdisasmBundleFor(major), env)),
    ...splitPath(env.PATH).map((folder) => join(folder, "nvdisasm")),
    ...prefixes.flatMap((prefix) => (prefix ? inPrefix(prefix) : [])),
  ];
  return [...new Set(paths.filter(isExecutable))];
}

/** Warpbook's own nvdisasm for that major version, installed first if need be, with progress on standard error. */
export function installNvdisasm(major: number): string {
  const prefix = ensureBundle(nvdisasmBundleFor(major));
  const path = inPrefix(prefix).find(isExecutable);
  if (!path) throw new SetupError(`${prefix} is damaged. Delete that folder to install it again.`);
  return path;
}

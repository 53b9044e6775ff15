export { type Bundle, JUPYTERLAB_BUNDLE } from "./bundles.ts";
export { installerOf, whatToInstall } from "./clients.ts";
export {
  type CompilerFiles,
  type CompilerTarget,
  compilerBundleFor,
  curandInclude,
  findCompiler,
  installCompiler,
  locateCompiler,
  withCurand,
} from "./compiler.ts";
export { CPU_LIBRARIES, findCpuLibrary } from "./cpu-libraries.ts";
export { SetupError } from "./errors.ts";
export { findHostCompiler, type HostCompiler, locateHostCompiler } from "./host-compiler.ts";
export type { InstallOptions } from "./install.ts";
export { findJupyterLab, searchJupyterLab } from "./jupyter.ts";
export { findCudaLibrary } from "./libraries.ts";
export { findNvcc, type NvccSearch, type NvccTarget, nvccBundleFor, nvccPaths, searchNvcc } from "./nvcc.ts";
export { type Nvcc, probeNvcc } from "./nvcc-probe.ts";
export { installNvdisasm, nvdisasmBundleFor, nvdisasmPaths } from "./nvdisasm.ts";
export { killGroup, runInGroup } from "./process-group.ts";
export { fileStamp, findProgram, isExecutable, splitPath } from "./programs.ts";
export { installWidgets, searchWidgets } from "./widgets.ts";

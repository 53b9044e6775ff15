export { type Bundle, COMPILER_BUNDLES, JUPYTERLAB_BUNDLE } from "./bundles.ts";
export { canInstall, WHAT_TO_INSTALL } from "./clients.ts";
export {
  type CompilerFiles,
  type CompilerTarget,
  findCompiler,
  installCompiler,
  locateCompiler,
  withCurand,
} from "./compiler.ts";
export { SetupError } from "./errors.ts";
export { findJupyterLab, locateJupyterLab } from "./jupyter.ts";
export { findCudaLibrary } from "./libraries.ts";
export { findProgram, isExecutable, splitPath } from "./programs.ts";

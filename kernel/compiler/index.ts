export { AssemblerError, assemble } from "./assemble.ts";
export { DiskCache, digest } from "./cache.ts";
export {
  compileSource,
  compileSpecialization,
  expectCompilation,
  parameterTypes,
  tunablesOf,
  variableTypes,
} from "./compile.ts";
export { CompileError, formatDiagnostic, parseLog } from "./diagnostics.ts";
export { isCutShort } from "./host/elf.ts";
export { buildNative } from "./host/executable.ts";
export { sourceFrames } from "./host/frames.ts";
export { buildGlue } from "./host/glue.ts";
export { inspectShared, ptxOfBuild } from "./host/inspect.ts";
export { locateNvcc, toolkitInclude } from "./host/nvcc.ts";
export { sourcesAmong } from "./host/options.ts";
export { buildShared } from "./host/shared.ts";
export { copyOfBuild } from "./host/store.ts";
export type { BuildOptions, HostBuild, HostSource, NativeBuild, SourceFrame } from "./host/types.ts";
export { codeFingerprint, compilerFor } from "./identity.ts";
export { buildImage, type Image, simulatedUsage } from "./images/build.ts";
export { EM_CUDA, readCubin } from "./images/cubin.ts";
export { FATBIN_MAGIC, type FatbinMember, readFatbin } from "./images/fatbin.ts";
export { imageOf } from "./images/image-of.ts";
export { readPtx } from "./images/ptx-text.ts";
export { MachineCode } from "./listing/machine-code.ts";
export { listPtx, plainPtxOf } from "./listing/ptx.ts";
export type { ListedFunction, ListedInstruction } from "./listing/types.ts";
export { structsAndConstants } from "./names/exported.ts";
export type { CppName } from "./names/model.ts";
export { readNames } from "./names/read.ts";
export { CppScope, openerOf } from "./names/scope.ts";
export { toolkitNames } from "./names/toolkit.ts";
export { readText } from "./native.ts";
export { asksForUsage } from "./options.ts";
export { CompilerCrash, warmUpCompiler } from "./process/compiler-process.ts";
export { builtinType, pointerTo, scalar } from "./signatures/builtin-types.ts";
export {
  AT,
  enumOf,
  extentsOf,
  membersOf,
  nameOf,
  numberOf,
  placeOf,
  TAG,
} from "./signatures/debug-entries.ts";
export { type ConstantValue, constantValues, typeCalled } from "./signatures/definitions.ts";
export { demangle, demangleText, withConstFirst } from "./signatures/demangle.ts";
export {
  type DebugEntry,
  type Expression,
  type LocationRange,
  Reader,
  readDebugEntries,
  readLocationLists,
} from "./signatures/dwarf.ts";
export { entriesOf, entrySignature, variablesOf } from "./signatures/entries.ts";
export { Layouts } from "./signatures/layouts.ts";
export { parseDeclarator } from "./source/declarator.ts";
export { type MacroValue, requireMacroValue, withValues } from "./source/overrides.ts";
export { SHARED_TYPE_PREFIX } from "./source/shared-types.ts";
export { splitList } from "./source/split.ts";
export { normalizeText, spell, type Token, tokensOf } from "./source/tokens.ts";
export type { Tunables } from "./source/tunables.ts";
export {
  type ArrayType,
  type Compilation,
  type Field,
  type HandleType,
  MAIN_FILE,
  type OpaqueType,
  type PointerType,
  type ScalarName,
  type ScalarType,
  type Signature,
  type Source,
  type StructType,
  type Target,
  type TemplateSignature,
  type ValueType,
  type Variable,
} from "./types.ts";

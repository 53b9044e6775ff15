export type {
  AddressOperand,
  Initializer,
  Instruction,
  NameOperand,
  Operand,
  PtxFunction,
  PtxModule,
  Statement,
  Variable,
} from "./ast.ts";
export { POLL_PERIOD } from "./checks/control.ts";
export { type Checked, CheckPass, withoutChecks } from "./checks/index.ts";
export {
  APPENDED,
  BLOCK,
  BLOCK_STATE,
  FAULT_BUDGET,
  LOOKS_BYTES,
  MISALIGNED,
  NULL_PAGE_BYTES,
  ORIGIN,
  PIECE_BITS,
  RECORD,
  RECORD_COUNT,
  readShape,
  SLOT_HASH,
  STATE,
  TABLE,
  THREADS_PER_BLOCK,
} from "./checks/layout.ts";
export type { BoundedVariable, CheckPlan, KernelPlan, Site } from "./checks/plan.ts";
export { REPORT } from "./checks/report.ts";
export { checkedName, originalName, provedName } from "./checks/rewrite.ts";
export { floatValue } from "./constants.ts";
export { Declarations, type FlatBody, flatten } from "./flatten.ts";
export {
  callParts,
  inputsOf,
  instructionsIn,
  itemsOf,
  namesIn,
  resultsOf,
  symbolsIn,
} from "./instructions.ts";
export { PTX_SIZE } from "./limits.ts";
export { isCudaHeader, userLocation } from "./locations.ts";
export { parsePtx } from "./parser.ts";
export { isCompilersOwn, type PtxPart, partitionPtx } from "./partition.ts";
export { printInstruction, printPtx } from "./printer.ts";
export { FlowGraph } from "./proofs/graph.ts";
export { POINTER_ALIGNMENT, type PointerFacts } from "./proofs/launch.ts";
export { type Proof, prove } from "./proofs/prove.ts";
export { parametersOf, type Slice } from "./proofs/slice.ts";
export { PtxSyntaxError } from "./scanner.ts";
export { escapeString, unescapeString } from "./strings.ts";
export { alignUp, layOut, typeBytes, variableAlign, variableBytes } from "./types.ts";
export { reachedFrom, useOfVariable } from "./uses.ts";

import type { Fault, KernelFault } from "./fault.ts";

/** What was found in one run of a C++ program, which has a session of its own. */
export interface ProgramFindings {
  /** Why nothing could be found, if that is so. */
  untracked?: string;
  fault?: KernelFault;
  /** All but the one about leaks. Those about host code have no kind. */
  warnings: { text: string; kind?: Fault["kind"] }[];
  /** The warning about its leaks. */
  leaked?: string;
  copies: number;
}

/** An instruction, or a label, with the source line that it came from. */
export interface ListedInstruction {
  text: string;
  /** `"cell.cu"` for the source itself, else a header. Empty where the compiler gives no line. */
  file: string;
  /** 0 where the compiler gives none. */
  line: number;
  /** In machine code: the place in its function, in bytes. Labels have none. */
  offset?: number;
  /** In machine code: whether it saves a register in local memory for lack of room, or loads one back. */
  spill?: boolean;
}

export interface ListedFunction {
  symbol: string;
  instructions: ListedInstruction[];
}

export const NO_LINE = { file: "", line: 0 };

import type { Instruction, PtxModule, Variable } from "../ast.ts";
import { userLocation } from "../locations.ts";
import { NOTE_COUNT, ORIGIN } from "./layout.ts";
import type { BoundedVariable, Site, Space } from "./plan.ts";
import type { Routine } from "./routine.ts";

/** Numbers the sites and the variables of a module, so that a fault record can name them. */
export class Catalog {
  readonly sites: Site[] = [];
  readonly variables: BoundedVariable[] = [{ space: "shared", symbol: "" }];
  private readonly module: PtxModule;
  private notes = new Map<string, number>();
  private readonly numbers = new Map<string, number>();

  constructor(module: PtxModule) {
    this.module = module;
  }

  /** Instructions of one line share a site, so that an unrolled loop counts each thread once. */
  site(routine: Routine, instruction: Instruction, action: Site["action"], condition?: string): number {
    const { file, line } = this.place(routine, instruction);
    const ptxLine = instruction.line;
    const key = `site ${action} ${file} ${line || `ptx ${ptxLine}`} ${condition}`;
    return this.number(key, this.sites, { action, file, line, ptxLine, ...(condition && { condition }) });
  }

  /** The origin of the array that starts at `start` in a variable. */
  variable(variable: Variable, start: number): number {
    const { name, space, linkage } = variable;
    const symbol = name.startsWith("__local_depot") ? "" : name;
    const dynamic = space === "shared" && linkage === "extern";
    const entry: BoundedVariable = { space: space as Space, symbol, ...(dynamic && { dynamic }) };
    return ORIGIN.variable + this.number(`${space} ${name} ${start}`, this.variables, entry);
  }

  /** The note in which a thread keeps its faults at a site, or at many of one action, for one origin or for all that may vary. */
  note(site: number | Site["action"], origin: string): number {
    const key = `${site} ${origin}`;
    if (!this.notes.has(key)) this.notes.set(key, 1 + (this.notes.size % (NOTE_COUNT - 1)));
    return this.notes.get(key) as number;
  }

  /** How many notes a frame needs for all that has been numbered. */
  get noteCount(): number {
    return Math.min(NOTE_COUNT, 1 + this.notes.size);
  }

  /** Forgets the notes that `work` numbers: no other kernel will share its frame. */
  withOwnNotes<Result>(work: () => Result): Result {
    const shared = this.notes;
    this.notes = new Map(shared);
    const result = work();
    this.notes = shared;
    return result;
  }

  /** The compiler gives no line to what it merged from several, so that takes the last line before it. */
  private place(routine: Routine, instruction: Instruction): { file: string; line: number } {
    const placeOf = (each: Instruction | undefined): { file: string; line: number } =>
      userLocation(this.module, each?.location) ?? { file: "", line: 0 };
    if (!instruction.location || placeOf(instruction).line > 0) return placeOf(instruction);
    return placeOf(
      routine.instructions.findLast((each) => each.line < instruction.line && placeOf(each).line > 0),
    );
  }

  private number<Entry>(key: string, list: Entry[], entry: Entry): number {
    const number = this.numbers.get(key) ?? list.push(entry) - 1;
    this.numbers.set(key, number);
    return number;
  }
}

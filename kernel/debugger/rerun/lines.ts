// Which threads reach which source lines.
import { flatten, type PtxModule, userLocation } from "../../ptx/index.ts";
import { QuietTracer, type Step } from "../../simulator/index.ts";

export interface SourceLine {
  /** `MAIN_FILE`, or a header. */
  file: string;
  line: number;
}

/** A thread that comes to a line. Both it and its block are counted with x fastest. */
export interface Arrival extends SourceLine {
  block: number;
  thread: number;
}

export const keyOfLine = ({ file, line }: SourceLine): string => `${line} ${file}`;

export function linesWithCode(module: PtxModule): SourceLine[] {
  const lines = module.items
    .flatMap((item) => (item.kind === "function" && item.body ? flatten(item).code : []))
    .flatMap((each) => (each.kind === "instruction" && userLocation(module, each.location)) || []);
  return [...new Map(lines.filter(({ line }) => line > 0).map((each) => [keyOfLine(each), each])).values()];
}

export function selecting(keys: ReadonlySet<string>): (step: Step) => boolean {
  return ({ position: { source } }) => source !== undefined && keys.has(keyOfLine(source));
}

/** Notes where each thread first comes to a selected step, until `enough` threads have. */
export class Arrivals extends QuietTracer {
  readonly narrow = true;
  readonly found = new Map<number, Arrival>();
  readonly #threads: number;
  readonly #enough: number;

  constructor(select: (step: Step) => boolean, threads: number, enough: number) {
    super(select);
    this.#threads = threads;
    this.#enough = enough;
  }

  override step(thread: number, { position }: Step): void {
    if (this.found.has(thread)) return;
    const block = Math.floor(thread / this.#threads);
    this.found.set(thread, { ...(position.source as SourceLine), block, thread: thread % this.#threads });
    this.exhausted = this.found.size === this.#enough;
  }
}

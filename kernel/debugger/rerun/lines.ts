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

/** Ends the run at the first thread that comes to a selected step. */
export class FirstArrival extends QuietTracer {
  readonly narrow = true;
  found: Arrival | undefined;
  readonly #threads: number;

  constructor(select: (step: Step) => boolean, threads: number) {
    super(select);
    this.#threads = threads;
  }

  override step(thread: number, { position }: Step): void {
    const block = Math.floor(thread / this.#threads);
    this.found ??= { ...(position.source as SourceLine), block, thread: thread % this.#threads };
    this.exhausted = true;
  }
}

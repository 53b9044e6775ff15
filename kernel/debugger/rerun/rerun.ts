import type { Variable } from "../../compiler/index.ts";
import { CudaError } from "../../driver/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { type PtxModule, parsePtx } from "../../ptx/index.ts";
import { type KernelFault, session } from "../../runtime/index.ts";
import {
  BlockRunner,
  type DebugTracer,
  type DeviceFault,
  imageAt,
  LoadError,
  type PlacedLaunch,
  placeApart,
  type Step,
  sampled,
  type Writers,
} from "../../simulator/index.ts";
import { once } from "../../support/once.ts";
import { countOf } from "../../support/shapes.ts";
import type { CapturedLaunch, CapturedTexture } from "../capture/model.ts";
import { Relocation } from "../capture/relocation.ts";
import { ArrayMap } from "./arrays.ts";
import { faultOf } from "./checked-run.ts";
import { blocksAreIndependent } from "./independence.ts";
import { type Arrival, FirstArrival, keyOfLine, linesWithCode, type SourceLine, selecting } from "./lines.ts";

/** The code that tracers see. */
export interface TracedCode {
  ptx: string;
  module: PtxModule;
  symbol: string;
  /** Whether it is the optimised code, for want of a source to compile with `-G`. */
  optimized: boolean;
}

/** The kernels of one compilation share its list of variables. */
const parsed = new WeakMap<object, { ptx: string; module: PtxModule }>();

function moduleOf({ ptx, variables }: { ptx: string; variables: Variable[] }): PtxModule {
  const known = parsed.get(variables);
  const module = known?.ptx === ptx ? known.module : parsePtx(ptx);
  parsed.set(variables, { ptx, module });
  return module;
}

/** Runs blocks of a captured launch again, under a tracer. It reaches them with optimised code, and records nothing. */
export class Rerun {
  readonly launch: CapturedLaunch;
  readonly blockCount: number;
  readonly blockThreads: number;
  readonly arrays: ArrayMap;
  readonly relocation: Relocation;
  /** What a checked launch on the simulator finds. The first call runs it. */
  readonly fault: () => KernelFault | undefined = once(() => faultOf(this.launch, this.#device));
  /** The lines that have code, in any function of the module. */
  readonly lines: () => SourceLine[] = once(() => linesWithCode(this.code.module));
  readonly #selections = new Map<string, (step: Step) => boolean>();
  /** The device may have been changed by the time of a question. */
  readonly #device: DeviceFacts = session.device();
  #runner: BlockRunner | undefined;

  constructor(launch: CapturedLaunch) {
    this.launch = launch;
    this.blockCount = countOf(launch.grid);
    this.blockThreads = countOf(launch.block);
    this.relocation = new Relocation(launch, placeApart(launch.buffers));
    this.arrays = new ArrayMap(launch, this.relocation, () => this.view);
  }

  get code(): TracedCode {
    const { debug, code, signature } = this.launch;
    const { ptx } = debug ?? code;
    return { ptx, module: moduleOf(debug ?? code), symbol: (debug ?? signature).symbol, optimized: !debug };
  }

  /** The simulator's memory. It is this launch's during a trace, and just after `writersOf`. */
  get view(): DataView {
    return (this.#runner as BlockRunner).view;
  }

  /** From this block on, as far as is known, blocks wait for each other. To trace one of them is to run them all. */
  get sideBySideFrom(): number {
    return this.#runner?.sideBySideFrom ?? this.blockCount;
  }

  /** Whether a run so far has met a bad access, a failed assertion or a deadlock. */
  get metTrouble(): boolean {
    return this.#runner?.metTrouble ?? false;
  }

  /** Runs one block with memory as it found it. Gives the deadlock or stack overflow that ended it, if one did. */
  trace(block: number, tracer: DebugTracer): DeviceFault | undefined {
    return this.traceBlocks(block, block + 1, tracer);
  }

  /** The same for the blocks from `first` up to `end`, or for the `chosen` among them. */
  traceBlocks(
    first: number,
    end: number,
    tracer: DebugTracer,
    chosen?: ReadonlySet<number>,
  ): DeviceFault | undefined {
    return this.#using((runner) => runner.trace(first, end, tracer, chosen));
  }

  /** Runs the whole launch, to find the blocks that write to these bytes. */
  writersOf(address: bigint, bytes: number): Writers {
    return this.#using((runner) => runner.writersOf(address, bytes));
  }

  /** The thread that first comes to one of these lines, in block `from` or a later one. */
  firstToReach(lines: readonly SourceLine[], from: number = 0): Arrival | undefined {
    const wanted = new Set(lines.map(keyOfLine));
    if (from >= this.blockCount || !this.lines().some((line) => wanted.has(keyOfLine(line))))
      return undefined;
    const key = JSON.stringify([...wanted].sort());
    const select = this.#selections.get(key) ?? selecting(wanted);
    this.#selections.set(key, select);
    const tracer = new FirstArrival(select, this.blockThreads);
    this.traceBlocks(from, this.blockCount, tracer);
    return tracer.found;
  }

  /** Gives the simulator's memory back. A later run takes it again. */
  dispose(): void {
    this.#runner?.release();
  }

  #using<Result>(run: (runner: BlockRunner) => Result): Result {
    try {
      this.#runner ??= new BlockRunner(this.#placed(), (step, undo) => session.unwind.protect(step, undo));
      return run(this.#runner);
    } catch (error) {
      if (!(error instanceof LoadError)) throw error;
      const message = `${this.launch.signature.name} cannot be debugged\n  ${error.message}`;
      throw new CudaError("CUDA_ERROR_NOT_SUPPORTED", "cuModuleGetFunction", message);
    }
  }

  #placed(): PlacedLaunch {
    const { launch, relocation } = this;
    const { grid, block, sharedBytes, cooperative, multiprocessors, heapBytes, buffers, code, debug } =
      launch;
    const { addresses } = relocation;
    const codeOf = (
      build: { ptx: string; variables: Variable[] },
      symbol: string,
    ): PlacedLaunch["traced"] => {
      const places = build.variables.flatMap(({ name, symbol: own }): [string, bigint][] => {
        const buffer = buffers.findIndex(({ variable }) => variable === name);
        return buffer < 0 ? [] : [[own, addresses[buffer]]];
      });
      return { module: moduleOf(build), symbol, variables: new Map(places) };
    };
    const imageOf = ({ buffer, image }: CapturedTexture) =>
      imageAt(relocation.moved({ buffer, address: "devPtr" in image ? image.devPtr : 0n }), image);
    const optimized = codeOf(code, launch.signature.symbol);
    const parameters = relocation.parameters();
    return {
      options: { grid, block, dynamicSharedBytes: sharedBytes, cooperative, multiprocessors, parameters },
      optimized,
      traced: debug ? codeOf(debug, debug.symbol) : optimized,
      memory: addresses.flatMap((address, buffer) =>
        buffers[buffer].released ? [] : { address, bytes: relocation.contents(buffer) },
      ),
      textures: new Map(
        launch.textures.flatMap((each) =>
          each.sampling
            ? [[each.handle, sampled(imageOf(each), each.sampling, "sizeInBytes" in each.image)]]
            : [],
        ),
      ),
      surfaces: new Map(
        launch.textures.flatMap((each) => (each.sampling ? [] : [[each.handle, imageOf(each)]])),
      ),
      heapBytes,
      independent: blocksAreIndependent(launch, optimized.module),
    };
  }
}

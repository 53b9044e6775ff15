import type { Instruction, PtxFunction, Variable } from "../../../ptx/index.ts";
import { alignUp, namesIn, variableAlign, variableBytes } from "../../../ptx/index.ts";
import { FRAME, THREAD, WARP_SIZE } from "../layout.ts";
import type { LoadedModule } from "../module.ts";
import { SHARED_START, type SharedVariable, type Site } from "../observer.ts";
import type { DebugTracer, Step } from "../tracer.ts";
import type { CodePosition } from "../types.ts";
import type { BasicBlock, FaultSite, LoweredFunction } from "./code.ts";
import { DebugCalls } from "./debug-calls.ts";
import { reaches } from "./flow.ts";
import { lowerFunction } from "./function.ts";
import { compileRegion, type Region } from "./region.ts";
import type { Placement } from "./scope.ts";

/**
 * `observed` code leaves records; `lockstep` code also runs one basic block at a time. `traced` code, for replays,
 * records every instruction instead. `debug` code tells a `Probe` of each at once, and skips bad accesses. All four keep an
 * undo log.
 */
export type Mode = "plain" | "observed" | "lockstep" | "traced" | "debug";

/** The stack that a thread gets on top of its frames' sum, when there is no bound on its calls. */
const RECURSION_BYTES = 64 * 1024;

/** In debug code, a shared variable is followed by its own size and this much, so that an overrun hits no other. */
const SHARED_GAP = 1024;

/** What can make a NaN, or change its width. */
const FLOAT_ARITHMETIC = /^(add|sub|mul|fma|mad|div|sqrt|rsqrt|lg2|sin|cos|cvt)$/;

/** A kernel and the functions that it can call, translated to WebAssembly for one mode. */
export class Translation {
  readonly module: LoadedModule;
  readonly observed: boolean;
  readonly lockstep: boolean;
  readonly traced: boolean;
  /** Only debug code has it, and is `traced` too. */
  readonly debug: DebugCalls | undefined;
  /** By pc. Callees come before their callers, so lanes inside a call run before those past it. */
  readonly blocks: BasicBlock[] = [];
  readonly sites: Site[] = [];
  readonly steps: Step[] = [];
  /** The widths of the floats that it computes with. */
  readonly floatWidths = new Set<number>();
  /** The blocks that do something, in an observed kernel whose threads wait for each other. They show which way a thread left. */
  readonly waypoints: { block: BasicBlock; position: CodePosition }[] = [];
  readonly faultSites: FaultSite[] = [];
  readonly sharedVariables: SharedVariable[] = [];
  readonly staticSharedBytes: number;
  readonly dynamicSharedStart: number;
  readonly kernel: LoweredFunction;
  readonly largestFrame: number;
  readonly copiesAsync: boolean;
  /** Suits every `.local` variable. */
  readonly frameAlignment: number;
  /** Bytes of storage for each thread. */
  readonly threadStride: number;
  recursive = false;
  /** Whether it has a fence or an atomic that reaches the host, which may then be using the same memory. */
  signalsHost = false;
  private readonly source: PtxFunction;
  private tracedTwin: Translation | undefined;
  private readonly bypasses = new Map<number, boolean>();
  private readonly functions = new Map<string, LoweredFunction>();
  private readonly shared = new Map<Variable, Placement>();
  private readonly regions: (Region | undefined)[];

  constructor(module: LoadedModule, kernel: PtxFunction, mode: Mode, select?: DebugTracer["select"]) {
    this.module = module;
    this.source = kernel;
    this.lockstep = mode === "lockstep";
    this.observed = mode === "observed" || this.lockstep;
    this.traced = mode === "traced" || mode === "debug";
    this.debug = mode === "debug" ? new DebugCalls(this, select) : undefined;
    const used = new Set<Variable>();
    const sources = this.reachable(kernel, used);
    [this.staticSharedBytes, this.dynamicSharedStart] = this.placeShared(used);
    this.frameAlignment = sources
      .flatMap((source) => module.flat(source).variables)
      .filter(({ space }) => space === "local")
      .reduce<number>((most, variable) => Math.max(most, variableAlign(variable)), FRAME.alignment);
    const lowered = sources.map((source) => lowerFunction(this, source));
    for (const fn of lowered) {
      this.functions.set(fn.name, fn);
      for (const block of fn.blocks) block.pc = this.blocks.push(block) - 1;
    }
    this.kernel = lowered[lowered.length - 1];
    this.copiesAsync = this.sites.some(({ copy }) => copy);
    this.regions = this.blocks.map(() => undefined);
    this.largestFrame = Math.max(...lowered.map((fn) => fn.frameBytes));
    const frames = lowered.reduce((bytes, fn) => bytes + fn.frameBytes, 0);
    // An odd number of cache lines, so that the threads of a warp do not compete for one cache set.
    this.threadStride = alignUp(THREAD.stack + frames + (this.recursive ? RECURSION_BYTES : 0), 64) | 64;
  }

  /** The functions that `kernel` can reach, callees first. Collects the variables that they name. */
  private reachable(kernel: PtxFunction, used: Set<Variable>): PtxFunction[] {
    const finished = new Set<PtxFunction>();
    const open = new Set<PtxFunction>();
    const visit = (fn: PtxFunction): void => {
      this.recursive ||= open.has(fn);
      if (finished.has(fn) || open.has(fn)) return;
      open.add(fn);
      for (const statement of this.module.flat(fn).code) {
        if (statement.kind !== "instruction") continue;
        for (const operand of statement.operands) {
          for (const name of namesIn(operand)) {
            const variable = this.module.variable(fn, name);
            if (variable) used.add(variable);
          }
        }
        this.noteFloats(statement);
        if (statement.opcode === "call") for (const callee of this.module.calleesOf(statement)) visit(callee);
      }
      open.delete(fn);
      finished.add(fn);
    };
    visit(kernel);
    return [...finished];
  }

  private noteFloats({ opcode, modifiers }: Instruction): void {
    if (!FLOAT_ARITHMETIC.test(opcode)) return;
    for (const modifier of modifiers) {
      const width = /^b?f(16|32|64)/.exec(modifier)?.[1];
      if (width) this.floatWidths.add(Number(width));
    }
  }

  private placeShared(used: Set<Variable>): [staticBytes: number, dynamicStart: number] {
    const variables = this.module.sharedVariables.filter((variable) => used.has(variable));
    const dynamic = variables.filter((variable) => variableBytes(variable) === 0);
    const place = (variable: Variable, offset: number): number => {
      const bytes = variableBytes(variable);
      this.shared.set(variable, { space: "shared", offset, bytes });
      this.sharedVariables.push({ name: variable.name, offset, bytes });
      return offset + bytes + (this.debug ? bytes + SHARED_GAP : 0);
    };
    let end = SHARED_START;
    for (const variable of variables) {
      if (!dynamic.includes(variable)) end = place(variable, alignUp(end, variableAlign(variable)));
    }
    const dynamicStart = alignUp(end, Math.max(16, ...dynamic.map(variableAlign)));
    for (const variable of dynamic) place(variable, dynamicStart);
    return [(dynamic.length > 0 ? dynamicStart : end) - SHARED_START, dynamicStart];
  }

  /** Where a variable is that `fn` can name, other than those in its frame. */
  placement(fn: PtxFunction, name: string): Placement | undefined {
    const variable = this.module.variable(fn, name);
    return variable && (this.shared.get(variable) ?? this.module.placements.get(variable));
  }

  /** What a block needs besides its shared memory: its warps' register files, and then its threads' storage. */
  storageBytes(threads: number): number {
    return Math.ceil(threads / WARP_SIZE) * this.kernel.fileBytes + threads * this.threadStride;
  }

  /** The pc at which a function starts; -1 if the translation lacks it. */
  entryOf(name: string): number {
    return this.functions.get(name)?.blocks[0].pc ?? -1;
  }

  /** The same kernel as traced code. */
  forReplay(): Translation {
    this.tracedTwin ??= new Translation(this.module, this.source, "traced");
    return this.tracedTwin;
  }

  /** Given the last waypoint of a thread that has exited: where it ran code that comes only after `at`, if it did. */
  ranPast(waypoint: number, at: BasicBlock): CodePosition | undefined {
    const passed = this.waypoints[waypoint];
    if (!passed) return undefined;
    const key = waypoint * this.blocks.length + at.pc;
    const follows = this.bypasses.get(key) ?? (reaches(at, passed.block) && !reaches(passed.block, at));
    this.bypasses.set(key, follows);
    return follows ? passed.position : undefined;
  }

  region(pc: number): Region {
    const known = this.regions[pc];
    if (known !== undefined) return known;
    this.regions[pc] = compileRegion(this, this.blocks[pc], this.module.machine.memory);
    return this.regions[pc];
  }
}

import type { Instruction, PtxFunction, PtxModule, Variable } from "../../ptx/index.ts";
import { callParts, type FlatBody, flatten, namesIn, userLocation, variableBytes } from "../../ptx/index.ts";
import { initialAddresses, initialize } from "./initializers.ts";
import { LoadedKernel } from "./kernel.ts";
import { addressOf, offsetOf } from "./memory.ts";
import type { Machine } from "./run/machine.ts";
import type { Placement } from "./translate/scope.ts";
import {
  type CodePosition,
  type EngineKernel,
  type EngineModule,
  LoadError,
  type ModuleVariable,
  type VariableAllocator,
} from "./types.ts";

/** Function pointers count up from here, away from any memory. */
const FIRST_FUNCTION = 0x6ae0_0000_0000n;
const FUNCTION_STEP = 128n;

const isStatic = ({ space }: Variable): boolean =>
  space === "global" || space === "const" || space === "shared";

export class LoadedModule implements EngineModule {
  readonly machine: Machine;
  readonly kernelNames: string[] = [];
  readonly variables = new Map<string, ModuleVariable>();
  readonly placements = new Map<Variable, Placement>();
  /** In the order declared, those inside functions included. */
  readonly sharedVariables: Variable[] = [];
  readonly ptx: PtxModule;
  private readonly functions = new Map<string, PtxFunction>();
  private readonly pointers = new Map<string, bigint>();
  private readonly bodies = new Map<PtxFunction, FlatBody>();
  private readonly declarations = new Map<string, Variable>();
  private readonly ownVariables = new Map<PtxFunction, Map<string, Variable>>();
  private readonly kernels = new Map<string, EngineKernel>();
  private addressTaken: PtxFunction[] | undefined;

  constructor(machine: Machine, ptx: PtxModule, allocate: VariableAllocator) {
    this.machine = machine;
    this.ptx = ptx;
    for (const item of ptx.items) {
      if (item.kind === "variable") this.declarations.set(item.name, item);
      else if (item.kind === "function" && (item.body || !this.functions.has(item.name))) this.declare(item);
    }
    for (const alias of ptx.items.filter((item) => item.kind === "alias")) {
      const target = this.functions.get(alias.target);
      if (target) this.functions.set(alias.name, target);
    }
    const inner = [...this.ownVariables.values()].flatMap((own) => [...own.values()]);
    const all = [...this.declarations.values(), ...inner];
    for (const variable of all) this.place(variable, allocate);
    // A worker's copy of a module has the main thread's variables.
    if (machine.tracker) return;
    for (const [variable, { offset }] of this.placements) {
      initialize(machine.memory.bytes.subarray(offset), variable, (name, generic) =>
        this.initialAddress(name, generic, inner),
      );
    }
  }

  private declare(fn: PtxFunction): void {
    this.functions.set(fn.name, fn);
    this.pointers.set(
      fn.name,
      this.pointers.get(fn.name) ?? FIRST_FUNCTION + FUNCTION_STEP * BigInt(this.pointers.size),
    );
    if (!fn.body) return;
    if (fn.entry) this.kernelNames.push(fn.name);
    const own = this.flat(fn).variables.filter(isStatic);
    this.ownVariables.set(fn, new Map(own.map((variable) => [variable.name, variable])));
  }

  private place(variable: Variable, allocate: VariableAllocator): void {
    const { space, name, type, linkage } = variable;
    if (space === "shared") this.sharedVariables.push(variable);
    if ((space !== "global" && space !== "const") || type.endsWith("ref") || linkage === "extern") return;
    const bytes = variableBytes(variable);
    const address = allocate(Math.max(bytes, 1), variable.attribute?.includes(".managed") ?? false, name);
    this.placements.set(variable, { space, offset: offsetOf(address), bytes });
    if (this.declarations.get(name) === variable) this.variables.set(name, { address, bytes, space });
  }

  private initialAddress(name: string, generic: boolean, inner: Variable[]): bigint {
    const variable = this.declarations.get(name) ?? inner.find((candidate) => candidate.name === name);
    const placement = variable && this.placements.get(variable);
    if (placement)
      return generic || placement.space === "global" ? addressOf(placement.offset) : BigInt(placement.offset);
    const pointer = this.functionPointer(name);
    if (pointer !== undefined) return pointer;
    throw new LoadError(
      `An initializer takes the address of ${name}, which the module does not define`,
      { ptxLine: 1 },
      false,
    );
  }

  kernel(name: string, observed: boolean = false): EngineKernel | undefined {
    const fn = this.functions.get(name);
    if (!fn?.entry || !fn.body) return undefined;
    const kernel = this.kernels.get(name) ?? new LoadedKernel(this, fn, observed);
    this.kernels.set(name, kernel);
    return kernel;
  }

  flat(fn: PtxFunction): FlatBody {
    const body = this.bodies.get(fn) ?? flatten(fn);
    this.bodies.set(fn, body);
    return body;
  }

  function(name: string): PtxFunction | undefined {
    return this.functions.get(name);
  }

  declaration(name: string): Variable | undefined {
    return this.declarations.get(name);
  }

  /** The variable, outside any frame, that `name` means in `fn`. */
  variable(fn: PtxFunction, name: string): Variable | undefined {
    return this.ownVariables.get(fn)?.get(name) ?? this.declarations.get(name);
  }

  functionPointer(name: string): bigint | undefined {
    return this.pointers.get(this.functions.get(name)?.name ?? "");
  }

  /** The functions with a body that a call can reach: for an indirect one, any whose address is taken. */
  calleesOf(call: Instruction): PtxFunction[] {
    const direct = this.functions.get(callParts(call).callee);
    this.addressTaken ??= direct ? undefined : this.findAddressTaken();
    return (direct ? [direct] : (this.addressTaken ?? [])).filter((fn) => fn.body && !fn.entry);
  }

  /** The first function in a table of function pointers. */
  firstInTable(name = ""): string | undefined {
    const table = this.declarations.get(name);
    return table && initialAddresses(table)[0];
  }

  private findAddressTaken(): PtxFunction[] {
    const names = [...this.placements.keys()].flatMap(initialAddresses);
    for (const { code } of this.bodies.values()) {
      for (const each of code) {
        if (each.kind === "instruction" && each.opcode !== "call")
          names.push(...each.operands.flatMap(namesIn));
      }
    }
    return [...new Set(names.flatMap((name) => this.functions.get(name) ?? []))];
  }

  /** The compiler gives no line to what it merged from several, so that takes the last one before it in `body`. */
  positionOf(instruction: Instruction, { code }: FlatBody): CodePosition {
    let source = userLocation(this.ptx, instruction.location);
    for (
      let index = source?.line === 0 ? code.indexOf(instruction) - 1 : -1;
      index >= 0 && !source?.line;
      index--
    ) {
      const earlier = code[index];
      if (earlier.kind === "instruction") source = userLocation(this.ptx, earlier.location) ?? source;
    }
    return { ptxLine: instruction.line, source };
  }

  isLibraryCode({ location }: Instruction): boolean {
    return (
      location !== undefined && userLocation(this.ptx, location)?.file !== this.ptx.files.get(location.file)
    );
  }
}

import { codeFingerprint, DiskCache, digest, type HostBuild, type Variable } from "../../compiler/index.ts";
import { CudaError, viewOf } from "../../driver/index.ts";
import type { ContextResource, DeviceFacts, Resource } from "../../ledger/index.ts";
import { escapeString, type PtxPart, partitionPtx } from "../../ptx/index.ts";
import { codeOfImage, type ObjectCode, ptxOfFatbin, targetOf } from "../../runtime/index.ts";
import { read, writeWord } from "../glue/memory.ts";
import { explainingSimulator } from "../mistakes/crashes.ts";
import type { SharedObject } from "./shared-object.ts";

/** A `__device__`, `__constant__` or `__managed__` variable as one context has it. */
export interface PlacedVariable {
  name: string;
  start: number;
  bytes: number;
  managed: boolean;
  module: Resource;
}

/** One module's worth of a fatbin. It is compiled and loaded when one of its kernels or variables is first needed. */
interface Part extends Partial<PtxPart> {
  code?: ObjectCode;
}

/** Faults quote a file by the name in its `.file` line. */
export function withShownNames(ptx: string, { fileNames }: HostBuild): string {
  return ptx.replace(/^(\s*\.file\s+\d+\s+")((?:[^"\\]|\\.)*)"/gm, (line, head, path) =>
    Object.hasOwn(fileNames, path) ? `${head}${escapeString(fileNames[path])}"` : line,
  );
}

/** The device code of one source file. */
export class Fatbin {
  readonly object: SharedObject;
  /** For each `__managed__` variable, where the host code keeps its address. */
  readonly managed = new Map<string, number>();
  readonly #bytes: Buffer;
  readonly #placed: (variable: PlacedVariable) => void;
  readonly #variables = new WeakMap<Resource, Map<string, PlacedVariable>>();
  /** By compute capability. */
  readonly #parts = new Map<number, Part[]>();

  /** `wrapper` is what nvcc's code registers. `placed` hears of each variable that is loaded. */
  constructor(object: SharedObject, wrapper: number, placed: (variable: PlacedVariable) => void) {
    this.object = object;
    this.#placed = placed;
    const start = read(wrapper, 16).word(8);
    const header = read(start, 16);
    this.#bytes = Buffer.from(viewOf(BigInt(start), header.bytes.readUInt16LE(6) + header.word(8)));
  }

  /** The code that has a kernel or a variable, loaded in `context`. */
  load(symbol: string, context: ContextResource): ObjectCode {
    return explainingSimulator(symbol, context, () => {
      const code = this.#codeWith(symbol, context.device);
      this.#place(code, context);
      return code;
    });
  }

  variable(symbol: string, context: ContextResource): PlacedVariable | undefined {
    return this.#variables.get(this.load(symbol, context).loadedIn(context))?.get(symbol);
  }

  #place(code: ObjectCode, context: ContextResource): void {
    const module = code.loadedIn(context);
    if (this.#variables.has(module)) return;
    const place = ({ name, symbol, bytes }: Variable): [string, PlacedVariable] => {
      const [start, pointer] = [Number(module.addressOf(symbol)), this.managed.get(symbol)];
      const variable = { name, start, bytes, managed: pointer !== undefined, module };
      if (pointer !== undefined) writeWord(pointer, start);
      this.#placed(variable);
      return [symbol, variable];
    };
    this.object.own(module);
    this.#variables.set(module, new Map(code.compilation.variables.map(place)));
  }

  #codeWith(symbol: string, device: DeviceFacts): ObjectCode {
    const { capability } = targetOf(device);
    const parts = this.#parts.get(capability) ?? this.#partition(device);
    this.#parts.set(capability, parts);
    const part = parts.find(
      ({ kernels, variables }) => !kernels || kernels.includes(symbol) || variables?.includes(symbol),
    );
    if (!part)
      throw new CudaError("CUDA_ERROR_NOT_FOUND", "cuModuleGetFunction", `its device code has no ${symbol}`);
    part.code ??= codeOfImage(
      part.ptx ? Buffer.from(withShownNames(part.ptx, this.object.build)) : this.#bytes,
      device,
      this.object,
    );
    return part.code;
  }

  /** Machine code without PTX stays whole. */
  #partition(device: DeviceFacts): Part[] {
    const key = ["parts", codeFingerprint("ptx"), digest(this.#bytes), targetOf(device).capability];
    return new DiskCache().remember<Part[]>(key, () => {
      const ptx = ptxOfFatbin(this.#bytes, device);
      return ptx ? partitionPtx(ptx) : [{}];
    });
  }
}

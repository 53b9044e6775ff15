// NVIDIA's libraries cannot run on the simulator. There, an extension computes their results on the CPU.
import type { DeviceBytes } from "../../driver/index.ts";
import type { Queue, Work } from "../../ledger/index.ts";
import { session } from "../../runtime/index.ts";
import { koffi } from "../../support/koffi.ts";
import { keyOf, requireFunction, wholeNumber } from "../../support/validate.ts";
import { CPU_LIBRARIES, findCpuLibrary } from "../../toolchain/index.ts";
import { allocateRaw, encode, formOf, requireLength, widen } from "../memory/convert.ts";
import { type DTypeName, type HostArray, type TypedArray, typeOf } from "../memory/dtypes.ts";
import { checkingArguments, koffiType, type LibraryFunction } from "./arguments.ts";
import { parsePrototype } from "./prototype.ts";

/** Elements in device memory: `rows` of `length`, which start `pitch` elements apart. By default, one row. */
export interface DeviceElements<D extends DTypeName = DTypeName> {
  address: bigint;
  dtype: D;
  length: number;
  rows?: number;
  pitch?: number;
}

/** The simulator's memory. Values are unpadded, and in the form that `toHost()` gives. */
export interface SimulatedMemory {
  read<D extends DTypeName>(elements: DeviceElements<D>): HostArray<D>;
  write<D extends DTypeName>(elements: DeviceElements<D>, values: HostArray<D>): void;
}

/** What an extension needs to do a library's work on the CPU. */
export interface SimulatorLoan {
  /**
   * Queues a generator function on the loan's stream. It runs when a kernel would, in graphs too, and must not call
   * CUDA. An interrupt can end it at each `yield`.
   */
  enqueue(work: (memory: SimulatedMemory) => Iterator<unknown>): void;
  /**
   * Binds functions of OpenBLAS for `"cuBLAS"`, or of FFTW for `"cuFFT"`, and tells the user so. They take typed
   * arrays. A missing library is installed first.
   */
  loadStandIn(library: "cuBLAS" | "cuFFT", prototypes: readonly string[]): Record<string, LibraryFunction>;
}

/** The borrow is the work that is counted and blamed. */
const WORK: Work = { kind: "foreign", label: "work on the CPU", internal: true };

function countOf({ length, rows = 1 }: DeviceElements): number {
  return wholeNumber(length, "length") * wholeNumber(rows, "rows");
}

function copyRows(elements: DeviceElements, raw: TypedArray, copy: DeviceBytes["read"]): void {
  const { address, dtype, length, pitch = length } = elements;
  const size = typeOf(dtype).bytes;
  const rowBytes = pitch === length ? raw.byteLength : length * size;
  for (let row = 0; row * rowBytes < raw.byteLength; row++) {
    const bytes = new Uint8Array(raw.buffer, raw.byteOffset + row * rowBytes, rowBytes);
    copy(address + BigInt(row * pitch * size), bytes);
  }
}

function memoryOver(bytes: DeviceBytes): SimulatedMemory {
  return {
    read<D extends DTypeName>(elements: DeviceElements<D>) {
      const type = typeOf(elements.dtype);
      const raw = allocateRaw(type, countOf(elements));
      copyRows(elements, raw, bytes.read);
      return widen(type, raw) as HostArray<D>;
    },
    write(elements, values) {
      const type = typeOf(elements.dtype);
      const raw = formOf(values, type, "values") === "raw" ? values : encode(type, values, "values");
      requireLength("values", raw.byteLength / type.bytes, [countOf(elements)], type);
      copyRows(elements, raw, bytes.write);
    },
  };
}

function loadStandIn(title: string, prototypes: readonly string[]): Record<string, LibraryFunction> {
  const standIn = CPU_LIBRARIES[keyOf(title, "library", CPU_LIBRARIES)];
  const library = koffi().load(findCpuLibrary(standIn));
  const functions = prototypes.map(parsePrototype).map((prototype) => {
    const { name, result, parameters } = prototype;
    const types = parameters.map(({ type }) => koffiType(type));
    const native = library.func(name, koffiType(result), types);
    return [name, checkingArguments(prototype, (args) => native(...args))];
  });
  session.hooks.notice(
    `${title} cannot run on the simulator, so ${standIn.name} computes its results on the CPU. ` +
      "That is not NVIDIA's code, and it can round differently.",
  );
  return Object.fromEntries(functions);
}

/** Undefined on a GPU. */
export function simulatorLoan(queue: Queue): SimulatorLoan | undefined {
  const { enqueueOnHost } = queue.ledger.driver;
  if (!enqueueOnHost) return undefined;
  return {
    enqueue(work) {
      requireFunction(work, "enqueue");
      queue.submit(WORK, (stream) => enqueueOnHost(stream, (bytes) => work(memoryOver(bytes))));
    },
    loadStandIn,
  };
}

import type { LibraryHandle } from "koffi";
import { CudaError } from "../errors.ts";
import { resultName } from "../results.ts";
import { Output, type Reading } from "./outputs.ts";
import { type CallName, declarationOf, PROTOTYPES } from "./prototypes.ts";

export type RawCall = (...args: unknown[]) => number;
type Call = (...args: unknown[]) => unknown;

export interface Bindings {
  /** The C functions as they are: they return a `CUresult`. */
  raw: Record<CallName, RawCall>;
  /** The same functions, returning their out-parameters and throwing on anything but success. */
  calls: Record<CallName, Call>;
}

export function check(call: string, result: number): void {
  if (result !== 0) throw new CudaError(resultName(result), call);
}

export function bind(library: LibraryHandle): Bindings {
  const raw = lazily((name): RawCall => {
    try {
      return library.func(`int ${declarationOf(name)}`);
    } catch (cause) {
      return () => {
        const message = `The NVIDIA driver on this machine has no ${name}. A newer driver does.`;
        throw new CudaError("CUDA_ERROR_NOT_SUPPORTED", name, message, { cause });
      };
    }
  });
  const outputs = [new Output(), new Output()];
  return { raw, calls: lazily((name) => wrap(name, raw[name], outputs)) };
}

function wrap(name: CallName, call: RawCall, outputs: Output[]): Call {
  const parameters = PROTOTYPES[name].split(/[(,)] ?/).slice(1);
  const at = parameters.findIndex((type) => type.startsWith("out "));
  if (at < 0) return (...args) => check(name, call(...args));
  const readings = parameters.flatMap((type) => type.match(/(?<=^out )\w+/) ?? []) as Reading[];
  return (...args) => {
    args.splice(at, 0, ...readings.map((_, index) => outputs[index].cleared()));
    check(name, call(...args));
    const values = readings.map((reading, index) => outputs[index][reading]);
    return values.length === 1 ? values[0] : values;
  };
}

/** Makes each entry on first use: most programs need a fifth of them, and old drivers lack some. */
function lazily<T>(make: (name: CallName) => T): Record<CallName, T> {
  const table = {} as Record<CallName, T>;
  for (const name of Object.keys(PROTOTYPES) as CallName[]) {
    Object.defineProperty(table, name, {
      configurable: true,
      get: () => Object.defineProperty(table, name, { value: make(name) })[name],
    });
  }
  return table;
}

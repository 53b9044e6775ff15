import * as cuda from "../../kernel/index.ts";

export interface LibrarySpec {
  title: string;
  /** The library's file for each major version of CUDA. */
  files: Record<12 | 13, string>;
  /** Its package on conda-forge. */
  package: string;
  prototypes: string[];
  /** Words for the statuses that it returns; 0 is success. */
  statuses: Record<number, string>;
  /** The status for a lack of device memory. */
  outOfMemory: number;
}

/** One of NVIDIA's libraries whose functions return a status. It is loaded on first use. */
export class Library {
  readonly #spec: LibrarySpec;
  #functions: Record<string, cuda.LibraryFunction> | undefined;

  constructor(spec: LibrarySpec) {
    this.#spec = spec;
  }

  /** Loads it, or says why `operation` cannot run in this context. */
  open(operation: string, { device }: cuda.Context): void {
    if (device.simulated) {
      const message = `${operation} needs a GPU: ${this.#spec.title} cannot run on the simulated device.`;
      throw new cuda.CudaError("CUDA_ERROR_NOT_SUPPORTED", operation, message);
    }
    this.#functions ??= this.#load(device);
  }

  /** Calls one of its functions, inside `cuda.borrow`, and throws unless it succeeds. */
  call(name: string, ...args: cuda.LibraryArgument[]): void {
    const status: number = this.#functions?.[name](...args);
    if (status === 0) return;
    const { statuses, outOfMemory } = this.#spec;
    const code = status === outOfMemory ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN";
    throw new cuda.CudaError(code, name, `${name} failed: ${statuses[status] ?? `status ${status}`}`);
  }

  #load({ attributes }: cuda.Device): Record<string, cuda.LibraryFunction> {
    const { title, files, prototypes } = this.#spec;
    const { COMPUTE_CAPABILITY_MAJOR: major = 0, COMPUTE_CAPABILITY_MINOR: minor = 0 } = attributes;
    const takes13 = cuda.driver.cuDriverGetVersion() >= 13000 && major * 10 + minor >= 75;
    const failures: string[] = [];
    for (const file of takes13 ? [files[13], files[12]] : [files[12]]) {
      try {
        return cuda.loadLibrary(file, prototypes);
      } catch (error) {
        failures.push((error as Error).message);
      }
    }
    const remedy = `Install the CUDA Toolkit, NVIDIA's wheel, or conda-forge's ${this.#spec.package}.`;
    throw new Error([`${title} was not found. ${remedy}`, ...failures].join("\n  "));
  }
}

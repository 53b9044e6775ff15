import * as cuda from "../../kernel/index.ts";

/** One of the library's functions on the simulator. It gives a status, or else the work to queue. */
// biome-ignore lint/suspicious/noExplicitAny: the parameters' types are in a string of C.
type Simulated = (...args: any[]) => number | Parameters<cuda.SimulatorLoan["enqueue"]>[0];

/** The CPU library that takes the place of NVIDIA's on the simulator. */
export interface StandIn {
  prototypes: string[];
  /** NVIDIA's functions, with the same names and arguments, written with the CPU library's. */
  functions(bound: Record<string, cuda.LibraryFunction>): Record<string, Simulated>;
}

export interface LibrarySpec {
  title: "cuBLAS" | "cuFFT";
  standIn: StandIn;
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
  #simulated: Record<string, Simulated> | undefined;

  constructor(spec: LibrarySpec) {
    this.#spec = spec;
  }

  /** Calls one of its functions, inside the `cuda.borrow` that gave `loan`, and throws unless it succeeds. */
  call({ simulator, context }: cuda.Loan, name: string, ...args: cuda.LibraryArgument[]): void {
    if (!simulator) this.#functions ??= this.#load(context.device);
    const status: number = simulator
      ? this.#simulate(simulator, name, args)
      : this.#functions?.[name](...args);
    if (status === 0) return;
    const { statuses, outOfMemory } = this.#spec;
    const code = status === outOfMemory ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN";
    throw new cuda.CudaError(code, name, `${name} failed: ${statuses[status] ?? `status ${status}`}`);
  }

  #simulate(simulator: cuda.SimulatorLoan, name: string, args: cuda.LibraryArgument[]): number {
    const { title, standIn } = this.#spec;
    this.#simulated ??= standIn.functions(simulator.loadStandIn(title, standIn.prototypes));
    const outcome = this.#simulated[name](...args);
    if (typeof outcome === "number") return outcome;
    simulator.enqueue(outcome);
    return 0;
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

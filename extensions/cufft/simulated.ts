// The functions of cuFFT that this extension calls, computed by FFTW in double precision.
import type * as cuda from "../../kernel/index.ts";
import type { StandIn } from "../shared/library.ts";
import { elementBytes, type FloatDType } from "../shared/operands.ts";

/** The dtypes that each `cufftExec` function takes and gives, and the end of the names of FFTW's own. */
const TRANSFORMS: Record<string, [from: FloatDType, to: FloatDType, kind: string]> = {
  C2C: ["complex64", "complex64", "dft"],
  Z2Z: ["complex128", "complex128", "dft"],
  R2C: ["float32", "complex64", "dft_r2c"],
  D2Z: ["float64", "complex128", "dft_r2c"],
  C2R: ["complex64", "float32", "dft_c2r"],
  Z2D: ["complex128", "float64", "dft_c2r"],
};

/** `FFTW_ESTIMATE | FFTW_UNALIGNED`: the plan, and so the rounding, depends on neither timings nor addresses. */
const FLAGS = 64 | 2;
/** The elements between two chances for an interrupt, unless one transform has more. */
const SLICE = 2 ** 20;
const INVALID_VALUE = 4;

interface Plan {
  sizes: Int32Array;
  batch: number;
}

interface Execution extends Plan {
  type: string;
  input: bigint;
  output: bigint;
  /** Only a complex transform has one. */
  sign: number[];
}

const side = (name: string): string =>
  `double* ${name}, int* ${name}Shape, int ${name}Step, int ${name}Distance`;

function* transform(
  fftw: Record<string, cuda.LibraryFunction>,
  memory: cuda.SimulatedMemory,
  { type, sizes, batch, input, output, sign }: Execution,
): Iterator<void> {
  const [from, to, kind] = TRANSFORMS[type];
  const [size, last] = [sizes.reduce((all, length) => all * length), sizes[sizes.length - 1]];
  const lengthOf = (dtype: FloatDType): number =>
    from !== to && dtype.startsWith("complex") ? (size / last) * (Math.floor(last / 2) + 1) : size;
  const step = Math.ceil(SLICE / size);
  for (let first = 0; first < batch; first += step) {
    const rows = Math.min(step, batch - first);
    const place = (start: bigint, dtype: FloatDType): cuda.DeviceElements<FloatDType> => {
      const length = lengthOf(dtype);
      return { address: start + BigInt(first * length * elementBytes({ dtype })), dtype, length, rows };
    };
    const [given, result] = [memory.read(place(input, from)), memory.read(place(output, to))];
    const [source, target] = [new Float64Array(given), new Float64Array(result.length)];
    const sides = [source, null, 1, lengthOf(from), target, null, 1, lengthOf(to)];
    const plan = fftw[`fftw_plan_many_${kind}`](sizes.length, sizes, rows, ...sides, ...sign, FLAGS);
    if (plan === null) throw new Error(`FFTW has no plan for ${sizes.join(" × ")}`);
    fftw[`fftw_execute_${kind}`](plan, source, target);
    fftw.fftw_destroy_plan(plan);
    result.set(target);
    memory.write(place(output, to), result);
    yield;
  }
}

export const FFTW: StandIn = {
  prototypes: [
    "void fftw_destroy_plan(void* plan)",
    ...["dft", "dft_r2c", "dft_c2r"].flatMap((kind) => [
      `void* fftw_plan_many_${kind}(int rank, int* sizes, int batch, ${side("input")}, ${side("output")},
        ${kind === "dft" ? "int sign, " : ""}unsigned flags)`,
      `void fftw_execute_${kind}(void* plan, double* input, double* output)`,
    ]),
  ],
  functions(fftw) {
    const plans = new Map<number, Plan>();
    let lastPlan = 0;
    const functions: ReturnType<StandIn["functions"]> = {
      cufftCreate(made) {
        made[0] = ++lastPlan;
        return 0;
      },
      cufftDestroy(plan) {
        plans.delete(plan);
        return 0;
      },
      cufftSetStream: () => 0,
      cufftMakePlanMany64(plan, _rank, sizes, ...rest) {
        plans.set(plan, { sizes: Int32Array.from(sizes, Number), batch: rest.at(-2) });
        return 0;
      },
    };
    for (const [type, [from, to]] of Object.entries(TRANSFORMS)) {
      const alignment = BigInt(Math.max(elementBytes({ dtype: from }), elementBytes({ dtype: to })));
      functions[`cufftExec${type}`] = (plan, input: bigint, output: bigint, ...sign) => {
        if (input % alignment !== 0n || output % alignment !== 0n) return INVALID_VALUE;
        const execution = { ...(plans.get(plan) as Plan), type, input, output, sign };
        return (memory) => transform(fftw, memory, execution);
      };
    }
    return functions;
  },
};

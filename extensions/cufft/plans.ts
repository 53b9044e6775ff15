import * as cuda from "../../kernel/index.ts";
import { Library } from "../shared/library.ts";
import { FFTW } from "./simulated.ts";

/** Each `cufftType`, by the name that ends its cufftExec function. */
const TYPES = { R2C: 0x2a, C2R: 0x2c, C2C: 0x29, D2Z: 0x6a, Z2D: 0x6c, Z2Z: 0x69 };

export type TransformType = keyof typeof TYPES;

export const cufft: Library = new Library({
  title: "cuFFT",
  standIn: FFTW,
  files: { 12: "libcufft.so.11", 13: "libcufft.so.12" },
  package: "libcufft",
  prototypes: [
    "int cufftCreate(int* plan)",
    "int cufftDestroy(int plan)",
    "int cufftSetStream(int plan, void* stream)",
    `int cufftMakePlanMany64(int plan, int rank, int64_t* sizes, void* inputShape, int64_t inputStep,
      int64_t inputDistance, void* outputShape, int64_t outputStep, int64_t outputDistance, int type,
      int64_t batch, size_t* workBytes)`,
    ...Object.keys(TYPES).map(
      (type) =>
        `int cufftExec${type}(int plan, void* input, void* output${type[0] === type[2] ? ", int sign" : ""})`,
    ),
  ],
  statuses: {
    1: "CUFFT_INVALID_PLAN",
    2: "CUFFT_ALLOC_FAILED",
    4: "CUFFT_INVALID_VALUE; even a real array must start on a multiple of the complex size",
    5: "CUFFT_INTERNAL_ERROR",
    6: "CUFFT_EXEC_FAILED",
    7: "CUFFT_SETUP_FAILED",
    8: "CUFFT_INVALID_SIZE",
    16: "CUFFT_NOT_SUPPORTED",
  },
  outOfMemory: 2,
});

export interface PlanSpec {
  type: TransformType;
  /** The lengths of the transformed axes, on the real side where there is one. */
  sizes: number[];
  batch: number;
}

interface Plan {
  plan: number;
  tracked: cuda.ForeignHandle;
}

/** Plans hold device memory, so a context keeps only the latest few. */
const KEPT_PLANS = 8;

const plans = new WeakMap<cuda.Context, Map<string, Plan>>();

function makePlan({ type, sizes, batch }: PlanSpec, loan: cuda.Loan): Plan {
  const made = new Int32Array(1);
  cufft.call(loan, "cufftCreate", made);
  const [plan] = made;
  const tracked = loan.track(`cuFFT plan ${sizes.join(" × ")}`, () => cufft.call(loan, "cufftDestroy", plan));
  try {
    const dense = [null, 1, 0];
    const lengths = BigInt64Array.from(sizes, BigInt);
    const workBytes = new BigUint64Array(1);
    cufft.call(
      loan,
      "cufftMakePlanMany64",
      plan,
      sizes.length,
      lengths,
      ...dense,
      ...dense,
      TYPES[type],
      batch,
      workBytes,
    );
  } catch (error) {
    tracked.dispose();
    throw error;
  }
  return { plan, tracked };
}

/** A plan has one work area, so two streams never share one. */
export function planFor(spec: PlanSpec, stream: cuda.Stream): number {
  const { context } = stream;
  const kept = plans.get(context) ?? new Map<string, Plan>();
  plans.set(context, kept);
  const key = JSON.stringify([spec, stream.id]);
  let entry = kept.get(key);
  kept.delete(key);
  if (!entry || entry.tracked.disposed) {
    // Planning blocks behind running kernels, where no interrupt reaches.
    context.synchronize();
    entry = cuda.borrow([], { stream: context.defaultStream(), name: "cufftMakePlanMany" }, (_, loan) =>
      makePlan(spec, loan),
    );
  }
  kept.set(key, entry);
  for (const [oldest, { tracked }] of [...kept].slice(0, -KEPT_PLANS)) {
    kept.delete(oldest);
    tracked.dispose();
  }
  return entry.plan;
}

import * as cuda from "../../kernel/index.ts";
import { Library } from "../shared/library.ts";
import type { Operand } from "../shared/operands.ts";
import { DOTS, LETTERS } from "./codes.ts";
import { OPENBLAS } from "./simulated.ts";

const matrix = (name: string): string => `void* ${name}, int ${name}Type, int64_t ${name}Stride`;
const vector = (name: string): string => `void* ${name}, int64_t ${name}Step`;

// The _64 forms, which CUDA 12 added, take sizes past 2³¹.
const cublas = new Library({
  title: "cuBLAS",
  standIn: OPENBLAS,
  files: { 12: "libcublas.so.12", 13: "libcublas.so.13" },
  package: "libcublas",
  prototypes: [
    "int cublasCreate_v2(void** handle)",
    "int cublasDestroy_v2(void* handle)",
    "int cublasSetStream_v2(void* handle, void* stream)",
    "int cublasSetPointerMode_v2(void* handle, int onDevice)",
    `int cublasGemmEx_64(void* handle, int transposeA, int transposeB, int64_t m, int64_t n, int64_t k,
      void* alpha, ${matrix("a")}, ${matrix("b")}, void* beta, ${matrix("c")}, int compute, int algorithm)`,
    ...Object.values(LETTERS).flatMap((letter) => [
      `int cublas${letter}gemv_v2_64(void* handle, int transpose, int64_t m, int64_t n, void* alpha,
        void* a, int64_t aStride, ${vector("x")}, void* beta, ${vector("y")})`,
      `int cublas${letter}axpy_v2_64(void* handle, int64_t n, void* alpha, ${vector("x")}, ${vector("y")})`,
    ]),
    ...Object.values(DOTS).map(
      (dot) =>
        `int cublas${dot}_v2_64(void* handle, int64_t n, ${vector("x")}, ${vector("y")}, void* result)`,
    ),
  ],
  statuses: {
    1: "CUBLAS_STATUS_NOT_INITIALIZED",
    3: "CUBLAS_STATUS_ALLOC_FAILED",
    7: "CUBLAS_STATUS_INVALID_VALUE",
    8: "CUBLAS_STATUS_ARCH_MISMATCH",
    11: "CUBLAS_STATUS_MAPPING_ERROR",
    13: "CUBLAS_STATUS_EXECUTION_FAILED",
    14: "CUBLAS_STATUS_INTERNAL_ERROR",
    15: "CUBLAS_STATUS_NOT_SUPPORTED",
  },
  outOfMemory: 3,
});

const handles = new WeakMap<cuda.Context, { handle: bigint; tracked: cuda.ForeignHandle }>();

function handleIn(context: cuda.Context): bigint {
  const known = handles.get(context);
  if (known && !known.tracked.disposed) return known.handle;
  // Making one blocks behind running kernels, where no interrupt reaches.
  context.synchronize();
  return cuda.borrow([], { stream: context.defaultStream(), name: "cublasCreate" }, (_, loan) => {
    const made = new BigUint64Array(1);
    cublas.call(loan, "cublasCreate_v2", made);
    const [handle] = made;
    handles.set(context, {
      handle,
      tracked: loan.track("cuBLAS", () => cublas.call(loan, "cublasDestroy_v2", handle)),
    });
    return handle;
  });
}

export interface Call {
  name: string;
  context: cuda.Context;
  stream: cuda.Stream | undefined;
  arrays: Operand[];
  /** Whether a scalar result goes to device memory, so that the call need not block. */
  resultOnDevice?: boolean;
  /** The arguments after the handle. */
  args(addresses: bigint[]): cuda.LibraryArgument[];
}

/** Queues one cuBLAS function. */
export function enqueue({ name, context, stream, arrays, resultOnDevice = false, args }: Call): void {
  const handle = handleIn(context);
  cuda.borrow(arrays, { stream, name: name.replace(/(_v2)?_64$/, "") }, (addresses, loan) => {
    cublas.call(loan, "cublasSetStream_v2", handle, loan.stream);
    cublas.call(loan, "cublasSetPointerMode_v2", handle, Number(resultOnDevice));
    cublas.call(loan, name, handle, ...args(addresses));
  });
}

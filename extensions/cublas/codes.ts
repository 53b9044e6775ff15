import type { FloatDType } from "../shared/operands.ts";

/** For each dtype: its `cudaDataType`, and the `cublasComputeType_t` of a product. */
export const TYPE_CODES: Record<FloatDType, { data: number; compute: number }> = {
  float32: { data: 0, compute: 68 },
  float64: { data: 1, compute: 70 },
  float16: { data: 2, compute: 68 },
  bfloat16: { data: 14, compute: 68 },
  complex64: { data: 4, compute: 68 },
  complex128: { data: 5, compute: 70 },
};

export const LETTERS = { float32: "S", float64: "D", complex64: "C", complex128: "Z" } as const;
export const DOTS = { float32: "Sdot", float64: "Ddot", complex64: "Cdotu", complex128: "Zdotu" } as const;

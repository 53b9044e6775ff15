import * as cuda from "../../kernel/index.ts";
import type { FloatDType, Operand } from "../shared/operands.ts";

const SOURCE = `
template <typename T>
__global__ void normalize(size_t n, T divisor, T* values) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < n) values[i] /= divisor;
}`;

let module: cuda.Module | undefined;

/** cuFFT leaves an inverse transform multiplied by its size. */
export function divide(array: Operand<FloatDType>, divisor: number, stream: cuda.Stream | undefined): void {
  const isDouble = array.dtype === "float64" || array.dtype === "complex128";
  const values = array.view(isDouble ? "float64" : "float32");
  if (!module || module.disposed) module = cuda.compile(SOURCE);
  const kernel = module.kernel(`normalize<${isDouble ? "double" : "float"}>`);
  kernel.launch({ threads: values.length, stream, checks: false }, values.length, divisor, values);
}

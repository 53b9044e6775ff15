import { expect, test } from "vitest";
import { axpy, dot, gemm, gemv } from "../../extensions/cublas/index.ts";
import { fft, irfft, rfft } from "../../extensions/cufft/index.ts";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";

useCuda();
const real = (...shape) => cuda.zeros("float32", shape);
const complex = (...shape) => cuda.zeros("complex64", shape);

test.each([
  [() => gemm(real(2, 3), real(2, 3)), /cannot multiply 2 × 3 by 2 × 3/],
  [() => gemm(real(6), real(2, 3)), /`a` must be a matrix/],
  [() => gemm(real(2, 2), complex(2, 2)), /`b` must be float32, but is complex64/],
  [() => gemm(real(2, 2), real(2, 2), { out: real(2, 3) }), /`out` must have the shape \[2, 2\]/],
  [() => gemm(real(2, 2), real(2, 2), { beta: 1 }), /`beta` scales `out`/],
  [() => gemm(real(2, 2), real(2, 2), real(2, 2)), /takes its options as an object/],
  [() => gemv(real(2, 3), real(3), { transposed: true }), /no option `transposed`/],
  [() => axpy("2", real(3), real(3)), /`alpha` must be a number/],
  [() => dot(new Float32Array(3), real(3)), /`x` must be a device array/],
  [() => fft(real(4)), /must be complex64 or complex128/],
  [() => fft(complex(4), { dimensions: 2 }), /not 2 of \[4\]/],
  [() => fft(cuda.zeros("complex64", [2, 3], { pitched: true })), /cannot be pitched/],
  [() => fft(cuda.zeros("complex64", [2, 64, 8], { pitched: true })), /cannot be pitched/],
  [() => rfft(real(9).subarray(1)), /CUFFT_INVALID_VALUE; even a real array must start on a multiple/],
  [() => irfft(complex(3), { length: 7 }), /3 frequencies come from a length of 4 or 5, not 7/],
])("%s is refused", (call, message) => {
  expect(() => cuda.scope(call)).toThrow(message);
});

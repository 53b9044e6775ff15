import { constants } from "node:buffer";
import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";

useCuda();

const LENGTH = 2 ** 30 + 2 ** 20;

test("an array past 4 GiB is filled, launched on, copied and read at its far end", () =>
  cuda.scope(() => {
    const array = cuda.zeros("float32", LENGTH).fill(1.5);
    const bump = cuda.compile("__global__ void bump(float* x, long long i) { x[i] += 1; }").kernel("bump");
    bump.launch({ grid: 1, block: 1 }, array, LENGTH - 1);
    const copy = cuda.empty("float32", LENGTH).copyFrom(array);
    expect(copy.subarray(LENGTH - 2).toArray()).toEqual([1.5, 2.5]);

    const host = copy.toHost();
    expect([host.length, host[0], host[2 ** 30], host[LENGTH - 1]]).toEqual([LENGTH, 1.5, 1.5, 2.5]);
    host[LENGTH - 2] = 7;
    expect(
      array
        .copyFrom(host)
        .subarray(LENGTH - 2)
        .toArray(),
    ).toEqual([7, 2.5]);
    expect(
      array
        .view("float64")
        .fill(0.1)
        .subarray(LENGTH / 2 - 1)
        .toArray(),
    ).toEqual([0.1]);
  }));

test("pinned memory past 4 GiB copies, and has a typed array only where Node can make one", () =>
  cuda.scope(() => {
    const host = cuda.pinned("float32", LENGTH);
    host.copyFrom(cuda.empty("float32", LENGTH).fill(3));
    expect(host.subarray(LENGTH - 1).toArray()).toEqual([3]);
    if (host.byteLength > constants.MAX_LENGTH) expect(() => host.data).toThrow(RangeError);
    else expect(host.data[LENGTH - 1]).toBe(3);
  }));

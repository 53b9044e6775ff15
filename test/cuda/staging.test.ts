import { randomFillSync } from "node:crypto";
import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { expectOrderlyRelease, runScript, useCuda } from "../support/cuda.ts";

useCuda();

const MIB = 2 ** 20;
const staging = () => cuda.resources({ internal: true }).filter(({ name }) => name === "staging");
const isSame = (a, b) => Buffer.compare(a, b) === 0;

test("large copies go through two pinned buffers, byte for byte at odd sizes and offsets", () => {
  using context = cuda.createContext();
  context.toDevice(new Uint8Array(MIB)).toHost();
  expect(staging()).toEqual([]);

  const source = randomFillSync(new Uint8Array(41 * MIB + 12)).subarray(5);
  const array = context.toDevice(source);
  // A pinned copy shares no code with staging, so it can judge the upload alone.
  expect(isSame(array.copyTo(context.pinned("uint8", source.length)).data, source)).toBe(true);
  for (let round = 0; round < 4; round++) {
    const target = new Uint8Array(source.length + 2).fill(7);
    array.copyTo(target.subarray(1, -1));
    expect([target[0], isSame(target.subarray(1, -1), source), target.at(-1)]).toEqual([7, true, 7]);
  }
  expect(staging().map(({ bytes }) => bytes)).toEqual([8 * MIB, 8 * MIB]);
  context.dispose();
  expect(staging()).toEqual([]);
});

test("an upload on one stream is not disturbed by its source changing, or by a download on another", () => {
  cuda.scope(() => {
    const [ones, twos] = [1, 2].map((value) => new Uint8Array(32 * MIB).fill(value));
    const [first, second] = [cuda.empty("uint8", ones.length), cuda.toDevice(twos)];
    const source = ones.slice();
    first.copyFrom(source, { stream: cuda.createStream() });
    source.fill(9);
    expect([isSame(second.toHost(), twos), isSame(first.toHost(), ones)]).toEqual([true, true]);
  });
});

test("the copying threads do not keep a script from ending", async () => {
  const { status, stdout, trace } = await runScript(
    "console.log(cuda.toDevice(new Uint8Array(2 ** 25).fill(3)).toHost().at(-1));",
  );
  expect({ status, stdout }).toEqual({ status: 0, stdout: "3\n" });
  expectOrderlyRelease(trace);
});

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeHeader } from "../../kernel/cuda/npy/header.ts";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";
import { scratchFolder } from "../support/processes.ts";

useCuda();

test.each([
  ["bfloat16", () => cuda.random("bfloat16", [3, 5])],
  ["pitched", () => cuda.random("int16", [3, 5], { pitched: true })],
  ["pinned", () => cuda.pinned("uint64", 4).fill(2n ** 63n)],
  ["sliced", () => cuda.random("complex64", 9).subarray(2, 5)],
  [
    "struct",
    () => cuda.toDevice([{ a: 1, b: [2, 3] }], { dtype: cuda.struct({ a: "int8", b: ["float64", 2] }) }),
  ],
])("a %s array comes back as it was saved", (_, make) => {
  const file = join(scratchFolder(), "array.npy");
  cuda.scope(() => {
    const saved = make();
    saved.save(file);
    const loaded = cuda.load(file);
    expect([String(loaded.dtype), loaded.toArray()]).toEqual([String(saved.dtype), saved.toArray()]);
  });
});

const npy = (descr, shape, bytes) => Buffer.concat([writeHeader(descr, shape), Buffer.alloc(bytes)]);

test.each([
  ["empty", Buffer.alloc(0), /it is empty/],
  ["text", Buffer.from("1,2,3\n"), /not a \.npy file/],
  ["a pickle", Buffer.from([0x80, 4, 0x95]), /it is a pickle/],
  ["cut in its header", npy("<f4", [4], 16).subarray(0, 30), /truncated inside its header/],
  [
    "cut in its data",
    npy("<f4", [4], 10),
    /truncated: its header promises 4 × float32 \(16 B\), but 10 B follow/,
  ],
  ["claiming petabytes", npy("<f8", [2 ** 40, 1024], 8), /promises .* \(8 PiB\), but 8 B follow/],
  ["longer than its array", npy("<f4", [4], 20), /too large: it has 4 bytes after/],
  ["of negative shape", npy("<f4", [-1], 0), /header is damaged/],
  ["of enormous records", npy([["a", "<f4", [2 ** 30]]], [0], 0), /records are too large/],
])("a file that is %s gets a clear error", (_, bytes, message) => {
  const file = join(scratchFolder(), "bad.npy");
  writeFileSync(file, bytes);
  expect(() => cuda.load(file)).toThrow(message);
});

test("a save that fails leaves the old file, and says why", () => {
  const folder = scratchFolder();
  const file = join(folder, "kept.npy");
  writeFileSync(file, "old");
  const array = cuda.zeros("int32", 4);
  expect(() => array.save(join(folder, "no/such.npy"))).toThrow(
    /Cannot save .*such.npy: its folder does not exist/,
  );
  array.dispose();
  expect(() => array.save(file)).toThrow(cuda.LifetimeError);
  expect([readdirSync(folder), readFileSync(file, "utf8")]).toEqual([["kept.npy"], "old"]);
});

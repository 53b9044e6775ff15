import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { thrownBy, useCuda } from "../support/cuda.ts";
import { useLibrary } from "../support/libraries.ts";

useCuda();
const path = useLibrary("plain.c", "cc", "-fPIC");

const load = () =>
  cuda.loadLibrary(path, [
    'extern "C" void scale(float* __restrict__ values, /* elements */ int n, float factor);',
    "uint64_t address_of(const void *pointer)",
    "const void* same(cudaStream_t)",
    "const char *skip(const char text[], unsigned char count)",
    "long long int pick(bool first, short int a, signed long long b)",
  ]);

test("numbers, strings and pointers cross in both directions", () => {
  const { skip, pick, same } = load();
  expect(skip("warpbook", 4)).toBe("book");
  expect([pick(true, -3, 0), pick(0, 0, 2n ** 60n)]).toEqual([-3n, 2n ** 60n]);
  expect([same(null), same(1234n)]).toEqual([null, 1234n]);
});

test("a library changes typed and pinned arrays in place, after the work queued for them", () => {
  const { scale } = load();
  const typed = Float32Array.of(1, 2, 3);
  scale(typed.subarray(1), 2, 10);
  expect([...typed]).toEqual([1, 20, 30]);

  using source = cuda.toDevice(typed);
  using pinned = cuda.pinned("float32", 3);
  using stream = cuda.createStream();
  source.copyTo(pinned, { stream });
  scale(pinned, 3, 2);
  expect([...pinned.data]).toEqual([2, 40, 60]);
});

test("a device array passes as its address, a stream as its handle, and neither once released", () => {
  const { address_of, same } = load();
  const [array, stream] = [cuda.zeros("int32", 8), cuda.createStream()];
  expect(address_of(array.subarray(2))).toBe(array.address + 8n);
  expect(same(stream)).toBe(cuda.borrow([], { stream }, (_, loan) => loan.stream));
  array.dispose();
  stream.dispose();
  expect(() => address_of(array)).toThrow(cuda.LifetimeError);
  expect(() => same(stream)).toThrow(cuda.LifetimeError);
});

test("a typed array over released pinned memory never reaches the library", () => {
  const pinned = cuda.pinned("float32", 4);
  const { data } = pinned;
  pinned.dispose();
  expect(() => load().scale(data, 4, 2)).toThrow(cuda.LifetimeError);
});

test.each([
  [
    [new Int32Array(2), 2, 1],
    /scale's parameter `values` \(float\*\) takes a device, pinned or typed array of float32/,
  ],
  [[undefined, 2, 1], /`values`.*but got undefined/],
  [[null, 2.5, 1], /`n` \(int\) takes a whole number/],
  [[null, 2 ** 32, 1], /`n` \(int\) takes a whole number/],
  [[null, 0, "1"], /`factor` \(float\) takes a number/],
  [[null, 0], /takes 3 arguments, but got 2/],
])("the arguments %o are refused before the call", (args, message) => {
  expect(() => load().scale(...args)).toThrow(message);
});

test.each([
  ["void missing(int)", /has no function `missing`.*extern "C"/],
  ["void scale(dim3 grid)", /the type `dim3` is not known/],
  ["int scale(const char* format, ...)", /is not plain C/],
  ["scale", /is not a C prototype/],
])("the prototype %s is explained", (prototype, message) => {
  expect(() => cuda.loadLibrary(path, [prototype])).toThrow(message);
});

test("a file that is no library is explained", () => {
  expect(thrownBy(() => cuda.loadLibrary("./no-such.so", [])).message).toMatch(/there is no such file/);
  expect(thrownBy(() => cuda.loadLibrary("package.json", [])).message).toMatch(/package.json: invalid ELF/);
});

test("a prototype may be pasted from a C++ header", () => {
  const { address_of, same, scale } = cuda.loadLibrary(path, [
    'extern "C" __attribute__((visibility("default"))) std::uint64_t address_of(const uchar4* pixels = nullptr);',
    "PLAIN_API const void* same(void* stream);",
    "PLAIN_API void scale(float2* values, int n = 0, float factor = 1.0f);",
  ]);
  using pixels = cuda.zeros("uint8", 4);
  using stream = cuda.createStream();
  expect(address_of(pixels)).toBe(pixels.address);
  expect(() => address_of(pixels.view("float32"))).toThrow(/array of uint8/);
  expect(same(stream)).toBe(load().same(stream));
  const values = Float32Array.of(1, 2);
  scale(values, 2, 3);
  expect([...values]).toEqual([3, 6]);
});

test("loading a rebuilt library gives its new code, and leaves the old functions as they were", () => {
  const file = `${path}.rebuilt.so`;
  const [first, second] = [1, 2].map((answer) => {
    execFileSync("cc", ["-shared", "-xc", "-o", file, "-"], { input: `int answer() { return ${answer}; }` });
    return cuda.loadLibrary(file, ["int answer()"]).answer;
  });
  expect([first(), second()]).toEqual([1, 2]);
});

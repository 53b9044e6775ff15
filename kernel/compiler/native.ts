import { decodeText } from "../support/text.ts";

export type NativeFunction<Result = number> = (...args: unknown[]) => Result;

/** NVIDIA's compilers hand out every result through two calls: one for the size, one for the bytes. */
export function readBytes(handle: unknown, getSize: NativeFunction, getBytes: NativeFunction): Buffer {
  const size = [0];
  if (getSize(handle, size) !== 0 || size[0] === 0) return Buffer.alloc(0);
  // Some sizes leave out the terminating zero that the second call writes.
  const bytes = Buffer.alloc(size[0] + 1);
  return getBytes(handle, bytes) === 0 ? bytes.subarray(0, size[0]) : Buffer.alloc(0);
}

/** The text up to the first zero byte. */
export function readText(bytes: Buffer): string {
  const end = bytes.indexOf(0);
  return decodeText(end < 0 ? bytes : bytes.subarray(0, end));
}

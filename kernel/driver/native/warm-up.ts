import { promisify } from "node:util";
import { koffi } from "../../support/koffi.ts";

/**
 * Starts the driver and the primary context of the only GPU on another thread, so that a new process can load its
 * code meanwhile. It gives a function that lets go of the context, or undefined if none was made. A failure is
 * left for `openNativeDriver` to explain.
 */
export async function warmUpDriver(): Promise<(() => void) | undefined> {
  try {
    const library = koffi().load("libcuda.so.1");
    const inBackground = (prototype: string, ...args: unknown[]): Promise<unknown> =>
      promisify(library.func(prototype).async)(...args);
    const count = new Int32Array(1);
    await inBackground("int cuInit(uint)", 0);
    library.func("int cuDeviceGetCount(int*)")(count);
    if (count[0] !== 1) return undefined;
    const result = await inBackground("int cuDevicePrimaryCtxRetain(void*, int)", Buffer.alloc(8), 0);
    return result === 0 ? () => library.func("int cuDevicePrimaryCtxRelease_v2(int)")(0) : undefined;
  } catch {
    return undefined;
  }
}

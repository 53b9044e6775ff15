import { SetupError } from "../toolchain/index.ts";
import type { SharedObject } from "./code/shared-object.ts";
import { deviceLibraries } from "./code/support.ts";
import type { Runtime } from "./runtime.ts";

/**
 * Loads an object whose CUDA runtime is ours, and runs its static constructors. `entry` is what the loader is
 * given: the object at `path`, or a library that needs the stubs and then it. Throws an `Ending`.
 */
export function loadObject(runtime: Runtime, object: SharedObject, path: string, entry: string = path): void {
  const adopt = (): void => {
    if (object.handle !== 0) return;
    object.adopt(path);
    runtime.sites.add(object);
  };
  if (deviceLibraries(object.build).length > 0) runtime.shareDevice();
  const complaint = runtime.server.load(entry, adopt);
  if (complaint) throw new SetupError(`Cannot load ${object.library ?? "the program"}: ${complaint}`);
  adopt();
}

// Ways to take device memory. After each, all that the driver's count of free bytes fell by must be accounted for.
import * as cuda from "../../kernel/index.ts";

const [KiB, MiB] = [2 ** 10, 2 ** 20];
const make = (count, bytes, options = {}) =>
  Array.from({ length: count }, () => cuda.empty("uint8", bytes, options));

function keepEvery(step, arrays) {
  for (const [index, array] of arrays.entries()) if (index % step !== 0) array.dispose();
}

/** Each gives what `cuda.memoryInfo()` should then say. Run it in a scope. */
export const SCENARIOS = {
  "one byte": () => {
    make(1, 1);
    return { heldBytes: 1, strandedBytes: 2 * MiB - 1, cachedBytes: 0 };
  },
  "every eighth of 240 small arrays": () => {
    keepEvery(8, make(240, 256 * KiB));
    return { heldBytes: 7.5 * MiB, strandedBytes: 52.5 * MiB, cachedBytes: 0 };
  },
  "large arrays that end inside a block": () => {
    make(5, 3 * MiB + 1);
    make(3, MiB + 1);
    return { heldBytes: 18 * MiB + 8, strandedBytes: 8 * MiB - 8, cachedBytes: 0 };
  },
  "a pool": () => {
    keepEvery(2, make(10, 4 * MiB, { pool: cuda.createPool() }));
    return { heldBytes: 20 * MiB, strandedBytes: 0, cachedBytes: 20 * MiB };
  },
  "a pitched array": () => {
    cuda.empty("uint8", [1000, 100], { pitched: true });
    return { heldBytes: 512_000, strandedBytes: 2 * MiB - 512_000, cachedBytes: 0 };
  },
  "a texture's own copy": () => {
    using texels = cuda.zeros("float32", [1024, 1024]);
    cuda.texture(texels, { layout: "array" });
    return { heldBytes: 4 * MiB, strandedBytes: 0, cachedBytes: 0 };
  },
  "600 sizes from 1 B to 8 MiB, two thirds of them released": () => {
    const sizes = Array.from({ length: 600 }, (_, i) => Math.ceil(2 ** (((i * 7919) % 2300) / 100)));
    keepEvery(
      3,
      sizes.flatMap((bytes) => make(1, bytes)),
    );
    return { heldBytes: sizes.reduce((sum, bytes, i) => sum + (i % 3 === 0 ? bytes : 0), 0) };
  },
};

/** What a scenario expects, what was said, and how many bytes of the driver's count it left unexplained. */
export function account(scenario) {
  const before = cuda.memoryInfo();
  return cuda.scope(() => {
    const expected = scenario();
    const info = cuda.memoryInfo();
    const [driverFree] = cuda.driver.cuMemGetInfo();
    return { expected, info, driverFree, unexplained: info.otherBytes - before.otherBytes };
  });
}

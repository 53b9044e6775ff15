import { execFileSync } from "node:child_process";
import { closeSync, openSync, read, writeSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { expectOrderlyRelease, runScript, useCuda } from "../support/cuda.ts";
import { scratchFolder } from "../support/processes.ts";

useCuda();

const BYTES = 4096;

/** A read from it stays pending until the test writes. */
function openPipe() {
  const folder = scratchFolder();
  execFileSync("mkfifo", [join(folder, "pipe")]);
  const descriptor = openSync(join(folder, "pipe"), "r+");
  onTestFinished(() => closeSync(descriptor));
  return {
    readInto: (data) => promisify(read)(descriptor, data, 0, BYTES, null),
    write: () => writeSync(descriptor, Buffer.alloc(BYTES, 7)),
  };
}

const pinned = (context = cuda.context()) => context.pinned("uint8", BYTES);
const managed = (context = cuda.context()) => context.zeros("uint8", BYTES, { managed: true });
const countOf = (name) =>
  cuda.trace().calls.filter(({ call, result }) => call === name && result === "CUDA_SUCCESS").length;

test.each([
  ["a pinned array", pinned, (array) => array.dispose(), "cuMemFreeHost"],
  ["a managed array", managed, (array) => array.dispose(), "cuMemFree"],
  ["its context", () => pinned(cuda.createContext()), (array) => array.context.dispose(), "cuCtxDestroy"],
  ["everything", pinned, () => cuda.reset(), "cuDevicePrimaryCtxRelease"],
])(
  "a read that is pending at the release of %s lands in nothing live",
  async (_, make, release, lastCall) => {
    const pipe = openPipe();
    const array = make();
    const { data } = array;
    const before = countOf(lastCall);
    const reading = pipe.readInto(data);
    release(array);
    expect([array.disposed, data.length]).toEqual([true, 0]);
    using next = pinned();
    using nextManaged = managed();
    expect(countOf(lastCall)).toBe(before);
    pipe.write();
    expect((await reading).bytesRead).toBe(BYTES);
    cuda.assertClose(next, 0);
    cuda.assertClose(nextManaged, 0);
    await vi.waitUntil(() => countOf(lastCall) === before + 1, 30_000);
    cuda.assertClose(next, 0);
  },
);

test("a read that has ended, or that began before `.data` was taken, holds nothing up", async () => {
  const pipe = openPipe();
  const unrelated = pipe.readInto(Buffer.alloc(BYTES));
  const before = countOf("cuMemFreeHost");
  const file = await open(import.meta.filename);
  const array = pinned();
  await file.read(array.data);
  array.dispose();
  expect(countOf("cuMemFreeHost")).toBe(before + 1);
  pipe.write();
  await Promise.all([unrelated, file.close()]);
});

test("an exit does not leave the memory of a pending read unreleased", async () => {
  const { status, trace } = await runScript(`
    import fs from "node:fs";
    const [early, late] = [cuda.pinned("uint8", 64), cuda.pinned("uint8", 64)];
    for (const { data } of [early, late]) fs.read(fs.openSync("/dev/zero"), data, 0, 64, null, () => {});
    early.dispose();
    process.exit(0);`);
  expect(status).toBe(0);
  expectOrderlyRelease(trace);
});

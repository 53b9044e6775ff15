// Each recording is what its program printed on NVIDIA's runtime 13.0, on an H200.
import { expect, test } from "vitest";
import { onGpu } from "../support/cuda.ts";
import { programsIn, recordingOf, runProgram } from "../support/programs.ts";

const programs = programsIn("conformance");

test.each(programs)("%s gets the codes and the values that NVIDIA's runtime gives", async (name, text) => {
  const run = await runProgram(text);
  expect(run.stdout).toBe(recordingOf(name));
  expect([run.error, run.leaks]).toEqual([undefined, []]);
  expect(run.notices.filter((notice) => notice.includes("own runtime"))).toEqual([]);
});

test.runIf(onGpu).each(programs)("NVIDIA's runtime still prints the recording of %s", async (name, text) => {
  expect((await runProgram(text, { native: true })).stdout).toBe(recordingOf(name));
});

// A program's first line is `// expect: fault|crash|warning NAME`, and `// here` marks the line to be named.
import { expect, test } from "vitest";
import { programsIn, runProgram } from "../support/programs.ts";

const ERRORS = { fault: "KernelFault", crash: "ProgramError", warning: undefined };

/** The advice that a program must get. Any other gets none of these, since it would be wrong there. */
const HINTS = {
  "is a guard such as": ["overrun-missing-guard", "overrun-mapped"],
  "is a `* sizeof(…)` missing": ["overrun-elements-for-bytes"],
  "cudaDeviceSetLimit(cudaLimitMallocHeapSize": ["device-heap-full"],
  "had been freed already": ["device-heap-double-free"],
  "from malloc after it was freed": ["device-heap-use-after-free"],
};

test.each(programsIn("faulty"))("%s is explained with its line and its variable", async (file, text) => {
  const [, kind, name] = /^\/\/ expect: (\w+) (\S+)/.exec(text);
  const line = text.split("\n").findIndex((each) => each.endsWith("// here")) + 1;
  const { error, notices } = await runProgram(text);
  expect(error?.name, error?.message).toBe(ERRORS[kind]);
  const message = error?.message ?? notices[0];
  expect(message).toMatch(new RegExp(`\\bline ${line}\\b`));
  if (name !== "-") expect(message.split("\n")[0]).toContain(`\`${name}\``);
  if (error) expect(notices).toEqual([]);
  else expect(notices.filter((notice) => !notice.includes("never freed")).length).toBeLessThan(2);
  for (const [hint, files] of Object.entries(HINTS))
    expect(message.includes(hint), hint).toBe(files.includes(file));
});

import { expect, test } from "vitest";
import { programsIn, runProgram } from "../support/programs.ts";

test.each(programsIn("correct"))(
  "%s runs, and Warpbook has nothing to say",
  async (_, text) => {
    const { stdout, stderr, error, notices } = await runProgram(text);
    expect({ stdout, stderr, error, notices }).toEqual({
      stdout: "ok\n",
      stderr: "",
      error: undefined,
      notices: [],
    });
  },
  300_000,
);

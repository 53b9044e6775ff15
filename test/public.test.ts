// What is released keeps working. After adding to it, update the snapshots with `npm test -- public -u`;
// a line that would change or go is a break.
import { expect, test } from "vitest";
import { createCommandLine } from "../kernel/cli/command-line.ts";
import { CELL_MAGICS, LINE_MAGICS } from "../kernel/runner/magics/table.ts";
import { built } from "../kernel/support/paths.ts";
import { publicDeclarations } from "./support/declarations.ts";

test("the public types are as released", async () => {
  const types = publicDeclarations({
    warpbook: built("kernel/index.d.ts"),
    "warpbook/cublas": built("extensions/cublas/index.d.ts"),
    "warpbook/cufft": built("extensions/cufft/index.d.ts"),
    "a cell's globals": built("kernel/runner/globals.d.ts"),
  });
  await expect(types).toMatchFileSnapshot("fixtures/public-types.txt");
});

test("the commands, flags and magics are as released", async () => {
  const lines = [
    ...createCommandLine().commands.flatMap((command) => [
      `warpbook ${command.name()} ${command.usage()}`,
      ...command.options.map(({ flags }) => `    ${flags}`),
    ]),
    ...Object.keys(CELL_MAGICS).map((name) => `%%${name}`),
    ...Object.keys(LINE_MAGICS).map((name) => `%${name}`),
  ];
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("fixtures/public-commands.txt");
});

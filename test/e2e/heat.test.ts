import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { useKernel } from "../support/kernel.ts";
import { loadNotebook } from "../support/notebooks.ts";
import { Controls } from "../support/widgets.ts";

const kernel = useKernel();
const { cells } = loadNotebook(join(packageRoot, "notebooks/heat.ipynb"));
const sources = cells.filter((cell) => cell.cell_type === "code").map(({ source }) => source.join(""));

test("the heat notebook runs, with the same numbers on every device", async () => {
  const ran = [];
  for (const source of sources) ran.push(await kernel.ok(source));
  const cellWith = (call) => ran[sources.findIndex((source) => source.includes(call))];
  expect(ran.map(({ stderr }) => stderr).join("")).toBe("");

  expect(cellWith("stepOnHost").stdout).toBe("10 steps match the host\n");
  expect(cellWith("cuda.plot").stdout).toBe("The mean was 40.530 °C, and is 40.530 °C\n");
  expect(cellWith("cuda.plot").result).toMatch(/^100 +73\.62 +hottest$/m);
  expect(cellWith("cuda.histogram").result).toContain("From 20 to 61.5, with 0 empty bins");

  const [film] = cellWith("display.animation").displays;
  const png = Buffer.from(film["image/png"], "base64");
  expect(png.readUInt32BE(png.indexOf("acTL") + 4)).toBe(30);

  const controls = new Controls(cellWith("display.interact"));
  const [spiral] = controls.texts;
  expect(spiral).toMatch(/^After 20 steps · 96 × 96/);
  expect(await controls.set("steps", 0)).toEqual([expect.stringMatching(/^After 0 steps/)]);
  const [corner] = await controls.set("pattern", 2);
  expect(corner.split("\n")[1]).toBe("█".repeat(32) + "·".repeat(32));

  const rows = await kernel.json(
    "sweep.rows.map(({ parameters, failure }) => [parameters.TILE, failure ?? 'right'])",
  );
  expect(Object.fromEntries(rows)).toEqual({ 8: "right", 16: "right", 32: "right", 64: "fit" });
  expect(cellWith(".listing(").result).toMatch(/^diffuse.*, PTX.*bar\.sync 0; +10 │ __syncthreads\(\);/s);
  expect(ran.flatMap((cell) => cell.asides("warning"))).toEqual([]);
});

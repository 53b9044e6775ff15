import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";

export const TOUR = join(packageRoot, "notebooks/tour.ipynb");

/** Checks an executed copy of the tour: the same sums on every device, and the map as a picture. */
export function expectWholeTour(path) {
  const outputs = JSON.parse(readFileSync(path, "utf8")).cells.flatMap((cell) => cell.outputs ?? []);
  const printed = outputs.flatMap((output) => (output.name === "stdout" ? output.text : [])).join("");
  const recorded = readFileSync(join(packageRoot, "test/fixtures/tour-results.txt"), "utf8");
  expect(printed.match(/^.* matches the host.*\n/gm).join("")).toBe(recorded);
  expect(outputs.filter((output) => output.name === "stderr")).toEqual([]);

  expect(printed).toContain("99 squared is 9801");
  const [timeline, map] = outputs.filter(
    (output) => output.output_type === "execute_result" && output.data["image/png"],
  );
  expect([timeline.data["text/plain"]].flat().join("")).toMatch(/d_squares .*line 12/);
  expect(Buffer.from([map.data["image/png"]].flat().join(""), "base64").toString("latin1", 1, 4)).toBe("PNG");
  expect([map.data["text/plain"]].flat().join("")).toMatch(/staging.*scratch/s);
}

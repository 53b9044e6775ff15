import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { notesOn, textOf } from "../../kernel/client/notebook.ts";
import { packageRoot } from "../../kernel/support/paths.ts";
import { reportIn } from "../../kernel/support/report.ts";
import { loadNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const FOLDER = join(packageRoot, "notebooks/bug-reports");
const onGpu = process.env.WARPBOOK_DEVICE === "gpu";

// What each must show, in order: the symptom, the diagnosis, the fix.
const STORIES = {
  "a-pinned-allocation-refused.ipynb":
    /INVALID_VALUE.*DEVICEMAP.*`tracer`.*mapHost.*Verified.*GTX 260 \(simulated\).*Verified/s,
  "b-destructors-after-the-context.ipynb": /LifetimeError.*cuModuleUnload.*cuCtxDestroy.*Verified at exit/s,
  "c-allocation-blamed.ipynb": new RegExp(
    `INVALID_IMAGE.*Verified.*compute_999.*Verified.*${onGpu ? "" : "not NVIDIA's code.*"}Verified: the 3 transforms.*Verified: the plug-in${onGpu ? ".*libcufft" : ""}`,
    "s",
  ),
  "d-texture-binds-at-a-third.ipynb":
    /283,770,880 texels.*141,885,440 texels.*'linear'.*8 per texel.*Verified.*Tesla C2050 \(simulated\).*Verified/s,
  "e-one-array-changes-another.ipynb":
    /512 bytes.*after: +0 0 0.*past the end of flow.*KernelFault.*1,008 threads.*intact.*Verified.*d_layers\[…\] × 11.*outside `d_flow`.*`d_terrain` and 11 more.*Verified: the library/s,
};

test("every bug report is tested", () => {
  expect(readdirSync(FOLDER).filter((name) => name.endsWith(".ipynb"))).toEqual(Object.keys(STORIES));
});

test.each(Object.entries(STORIES))("%s tells its story with no warning", async (name, story) => {
  const output = join(scratchFolder(), name);
  const { status, stdout, stderr } = await warpbook(["run", join(FOLDER, name), "--output", output]);
  expect(status, stdout + stderr).toBe(0);
  const notebook = loadNotebook(output);
  const outputs = notebook.cells.flatMap((cell) => cell.outputs ?? []);
  expect(outputs.map(textOf).join("\n")).toMatch(story);
  expect(outputs.filter((each) => notesOn(each).aside === "warning").map(textOf)).toEqual([]);
  expect(reportIn(notebook)).toMatchObject({ device: { simulated: !onGpu }, problems: [], warnings: [] });
});

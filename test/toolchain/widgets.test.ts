import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { WIDGETS_BUNDLE } from "../../kernel/toolchain/bundles.ts";
import { findCompiler } from "../../kernel/toolchain/compiler.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const EXTENSION = "share/jupyter/labextensions/@jupyter-widgets/jupyterlab-manager/package.json";
const OURS = `home/tools/${WIDGETS_BUNDLE.id}`;

/** Runs `warpbook lab` with a JupyterLab that only prints its path, on a machine that can install nothing. */
async function lab(...prefixesWithWidgets) {
  const root = scratchFolder();
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  };
  write("own/bin/jupyter-lab", '#!/bin/sh\n[ "$1" = --version ] && echo 4.6.4 || echo "path: $JUPYTER_PATH"');
  for (const prefix of prefixesWithWidgets) write(join(prefix, EXTENSION), "{}");
  const unset = ["MAMBA_EXE", "CONDA_EXE", "CONDA_PREFIX", "VIRTUAL_ENV", "JUPYTER_PATH"].map((name) => [
    name,
    "",
  ]);
  const env = {
    ...Object.fromEntries(unset),
    PATH: join(root, "own/bin"),
    WARPBOOK_HOME: join(root, "home"),
    WARPBOOK_NVRTC: findCompiler().nvrtc,
    JUPYTER_DATA_DIR: root,
  };
  const { status, stderr } = await warpbook(["lab", root, "--no-browser", "--device", "sim"], { env });
  expect(status, stderr).toBe(0);
  return { stderr, path: /^path: (.*)/m.exec(stderr)[1] };
}

test("a JupyterLab without widgets gets Warpbook's, and one that has its own keeps those", async () => {
  expect((await lab(OURS)).path).toContain(OURS);
  expect((await lab(OURS, "own")).path).not.toContain(OURS);
});

test("JupyterLab starts though its widgets cannot be installed", async () => {
  expect((await lab()).stderr).toMatch(/nothing here can install it.*starts without sliders/s);
});

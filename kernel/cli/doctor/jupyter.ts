// The front ends' side: JupyterLab, and the kernelspec that other front ends start.
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { executeContent, LocalKernel, within } from "../../client/index.ts";
import { messageOf } from "../../support/format.ts";
import { kernelCommand } from "../../support/kernelspec.ts";
import { decodeText } from "../../support/text.ts";
import { JUPYTERLAB_BUNDLE, searchJupyterLab, searchWidgets } from "../../toolchain/index.ts";
import { dataFolders, kernelspecIn } from "../jupyter-files.ts";
import { type Check, notInstalled } from "./check.ts";

const CELL_MS = 60_000;
const NO_WIDGETS = "Sliders and buttons need jupyterlab_widgets, which `warpbook lab` brings along.";

interface Kernelspec {
  argv: string[];
  env?: Record<string, string>;
}

/** Whoever has a working kernelspec has a front end of their own, and can do without JupyterLab. */
export function checkJupyter(kernelspec: Check): Check {
  const { found, passedOver } = searchJupyterLab();
  if (found) {
    const widgets = searchWidgets(found.program, dataFolders());
    const lines = [
      `JupyterLab ${found.version} at ${found.program}`,
      ...(widgets?.isOurs === false ? [] : [NO_WIDGETS]),
      ...passedOver,
    ];
    return { status: "ok", detail: lines.join("\n") };
  }
  const severity = kernelspec.status === "ok" ? "note" : "problem";
  const { status, remedy } = notInstalled(JUPYTERLAB_BUNDLE, severity, "for `warpbook lab`");
  return { status, detail: passedOver.join("\n") || "not found; only `warpbook lab` needs it", remedy };
}

function readKernelspec(file: string): Kernelspec | undefined {
  try {
    const { argv, env }: Kernelspec = JSON.parse(decodeText(readFileSync(file)));
    const words = argv.map((word) => word.replaceAll("{resource_dir}", () => dirname(file)));
    const hasMoved = words.slice(0, 2).some((word) => word.startsWith("/") && !existsSync(word));
    return hasMoved || words.length === 0 ? undefined : { argv: words, env };
  } catch {
    return undefined;
  }
}

/** As Jupyter does it: a variable that is not set is left as it was written. */
function environmentOf({ env }: Kernelspec): NodeJS.ProcessEnv {
  const filled = Object.entries(env ?? {}).map(([name, value]) => [
    name,
    value.replace(/\$\{(\w+)\}|\$(\w+)/g, (whole, braced, bare) => process.env[braced ?? bare] ?? whole),
  ]);
  return { ...process.env, ...Object.fromEntries(filled) };
}

async function runOneCell(kernelspec: Kernelspec, folder: string): Promise<void> {
  const kernel = await LocalKernel.start({ folder, argv: kernelspec.argv, env: environmentOf(kernelspec) });
  try {
    const reply = await within(
      CELL_MS,
      kernel.execute(executeContent("const answer: number = 42", true), {}, () => {}),
    );
    if (reply?.status !== "ok")
      throw new Error(`A cell ${reply ? `failed: ${reply.evalue}` : `did not end in ${CELL_MS / 1000} s.`}`);
  } finally {
    await kernel.shutdown();
  }
}

export async function checkKernelspec(): Promise<Check> {
  const file = dataFolders()
    .map((folder) => join(kernelspecIn(folder), "kernel.json"))
    .find(existsSync);
  if (!file) {
    const remedy =
      "`warpbook install` adds it to your own Jupyter or VS Code; `lab` and `run` do not need it.";
    return { status: "note", detail: "not found", remedy };
  }
  const broken = (what: string): Check => ({
    status: "problem",
    detail: `${file} ${what}`,
    remedy: "Run `warpbook install` again.",
  });
  const kernelspec = readKernelspec(file);
  if (!kernelspec) return broken("is damaged, or names a Node or a Warpbook that has moved");
  const folder = mkdtempSync(join(tmpdir(), "warpbook-"));
  try {
    await runOneCell(kernelspec, folder);
  } catch (error) {
    return broken(`does not work. ${messageOf(error)}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  const isOurs = kernelspec.argv.includes(kernelCommand()[1]);
  const other = isOurs ? "" : `\nIts command is not this Warpbook's: ${kernelspec.argv.join(" ")}`;
  return { status: "ok", detail: `${file} started, and ran a cell${other}` };
}

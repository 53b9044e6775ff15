import { delimiter, dirname } from "node:path";
import { locateNvcc } from "../../compiler/index.ts";
import { findProgram, runInGroup } from "../../toolchain/index.ts";
import { type CellMagic, wordsOf } from "./magic.ts";

const KEEP_GOING = "--no-raise-error";

/** A `%%bash` cell ended badly. The name is IPython's. */
class CalledProcessError extends Error {
  override name = "CalledProcessError";
}

/** Puts the nvcc that Warpbook uses within reach, with its host compiler. */
function environment(): NodeJS.ProcessEnv {
  const { env } = process;
  const nvcc = findProgram("nvcc") && !env.WARPBOOK_NVCC ? undefined : locateNvcc();
  if (!nvcc) return env;
  // Its folder may have other programs, which must not hide the user's unless the user chose it.
  const folders = env.WARPBOOK_NVCC ? [dirname(nvcc.path), env.PATH] : [env.PATH, dirname(nvcc.path)];
  return { NVCC_CCBIN: nvcc.host.path, ...env, PATH: folders.filter(Boolean).join(delimiter) };
}

export const bashMagic: CellMagic = async ({ args, body, line, cell }) => {
  const words = wordsOf("%%bash", args);
  const parameters = words.includes("-s") ? words.splice(words.indexOf("-s")).slice(1) : [];
  const flags = words.filter((word) => word !== KEEP_GOING);
  // The blank lines make the line numbers in bash's messages the cell's own.
  const script = "\n".repeat(line) + body.split("\n").slice(line).join("\n");
  const { status, signal } = await runInGroup(["bash", ...flags, "-c", script, "bash", ...parameters], {
    env: environment(),
    signal: cell.signal,
    output: "inherit",
  });
  if (status === 0 || words.includes(KEEP_GOING)) return;
  throw new CalledProcessError(signal ? `bash was killed by ${signal}` : `bash exited with status ${status}`);
};

import type { Finding } from "../../driver/index.ts";

const COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//g;
const RETURN_AFTER_STATEMENT = /[;}]\s*return\s*;/;

/** From a kernel's name to the next function; everything, if a macro hides its definition. */
function textOfKernel(name: string, text: string): string {
  const plain = /(\w+)\s*(<.*)?$/.exec(name)?.[1];
  const definitions = text.split(/\b(?=__global__|__device__)/);
  const own = definitions.filter((each) => new RegExp(`^__global__[^;{]*\\b${plain}\\b`).test(each));
  return own.length > 0 ? own.join("") : text;
}

/**
 * Whether threads that seem to have gone round a barrier or a warp-wide instruction may have returned before it. The compiler merges
 * `{ out[i] = 0; return; }` with a like statement after the barrier, and then only the source can tell.
 */
export function mayBeEarlyReturn(
  finding: Finding,
  { signature, files }: { signature: { name: string }; files: Record<string, string> },
): boolean {
  const skipped = finding.kind === "barrier" && finding.skipped;
  if (!skipped && !(finding.kind === "warp-mask" && finding.problem.kind === "bypassed")) return false;
  const text = Object.values(files).join("\n").replace(COMMENT, " ");
  return text === "" || RETURN_AFTER_STATEMENT.test(textOfKernel(signature.name, text));
}

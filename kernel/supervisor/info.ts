import type { Json } from "../protocol/index.ts";
import { packageVersion } from "../support/paths.ts";

/** Warpbook's share of `kernel_info_reply`. */
export function kernelInfo(): Json {
  const version = packageVersion();
  return {
    implementation: "warpbook",
    implementation_version: version,
    language_info: {
      name: "typescript",
      version: "7",
      mimetype: "text/typescript",
      file_extension: ".ts",
      pygments_lexer: "typescript",
      codemirror_mode: "typescript",
      nbconvert_exporter: "script",
    },
    banner: `Warpbook ${version}: TypeScript and CUDA C++, on Node ${process.versions.node}. %help lists the magics.`,
    help_links: [],
  };
}

import type { PtxModule, SourceLocation } from "./ast.ts";

/** NVIDIA's headers, whether they are NVRTC's built-in ones or come from a toolkit, conda or a wheel. */
const CUDA_HEADER =
  /^<|(^|\/)__nv|\/(cuda[^/]*|cu\d+|targets\/[^/]+|nvidia\/[^/]+)\/include\/|(^|\/)(cccl|crt|cub|thrust|cooperative_groups)\/|(^|\/)(cuda_\w+|sm_\d+_\w+|device_\w*functions|\w+_indirect_functions|cooperative_groups|mma)\.h(pp)?$/;

export function isCudaHeader(file: string): boolean {
  return CUDA_HEADER.test(file);
}

/**
 * The line that the user would look at: the innermost one, among an instruction's own and those that it
 * was inlined into, that is outside NVIDIA's headers; failing that, the outermost.
 */
export function userLocation(
  module: Pick<PtxModule, "files">,
  location: SourceLocation | undefined,
): { file: string; line: number } | undefined {
  for (let frame = location; frame; frame = frame.inlinedAt) {
    const file = module.files.get(frame.file) ?? "";
    if (!frame.inlinedAt || (frame.line > 0 && !isCudaHeader(file))) return { file, line: frame.line };
  }
  return undefined;
}

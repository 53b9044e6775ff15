import type { PtxModule } from "../ptx/index.ts";
import { PtxSyntaxError, parsePtx } from "../ptx/index.ts";
import type { Limits } from "./profiles/profile.ts";
import { refuse } from "./refusal.ts";

const ELF_MAGIC = 0x464c457f;
const FATBIN_MAGIC = 0xba55ed50;
const EM_CUDA = 190;
/** Later than any CUDA 13 compiler writes so far, since the simulator has no cubin to fall back on. */
const NEWEST_PTX = [9, 8];
/** NVRTC has no older target, so profiles of older cards take this one. */
const OLDEST_TARGET = 75;
const NEEDS_PTX = "The simulator runs PTX, not machine code. Load the module's PTX, or use a GPU.";

export interface PtxImage {
  text: string;
  ptx: PtxModule;
  target: number;
}

/** Reads a module's image, with the driver's answers for those that do not suit the device. */
export function readImage(image: string | Uint8Array, limits: Limits): PtxImage {
  const capability = limits.COMPUTE_CAPABILITY_MAJOR * 10 + limits.COMPUTE_CAPABILITY_MINOR;
  if (typeof image !== "string") refuseMachineCode(image, capability);
  const [text] = (typeof image === "string" ? image : new TextDecoder().decode(image)).split("\0", 1);
  const [, major, minor] = /^\s*\.version\s+(\d+)\.(\d+)/m.exec(text) ?? refuse("CUDA_ERROR_INVALID_IMAGE");
  if ((Number(major) - NEWEST_PTX[0] || Number(minor) - NEWEST_PTX[1]) > 0) {
    refuse(
      "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
      `Unsupported .version ${major}.${minor}; the simulator reads up to ${NEWEST_PTX.join(".")}`,
    );
  }
  const ptx = parse(text);
  const target = Number(/(?:sm|compute)_(\d+)/.exec(ptx.target.join())?.[1] ?? 0);
  if (target > Math.max(capability, OLDEST_TARGET)) {
    refuse("CUDA_ERROR_INVALID_PTX", `The PTX is for sm_${target}, and the device is sm_${capability}`);
  }
  return { text, ptx, target };
}

function parse(text: string): PtxModule {
  try {
    return parsePtx(text);
  } catch (error) {
    if (error instanceof PtxSyntaxError) refuse("CUDA_ERROR_INVALID_PTX", error.message);
    throw error;
  }
}

function refuseMachineCode(image: Uint8Array, capability: number): void {
  if (image.length < 64) return;
  const header = new DataView(image.buffer, image.byteOffset, 64);
  const magic = header.getUint32(0, true);
  if (magic === FATBIN_MAGIC) refuse("CUDA_ERROR_NOT_SUPPORTED", NEEDS_PTX);
  if (magic !== ELF_MAGIC) return;
  if (header.getUint16(18, true) !== EM_CUDA) refuse("CUDA_ERROR_INVALID_IMAGE");
  // The architecture is in e_flags: in its low byte up to ABI version 7, and in the next since.
  const built = header.getUint8(header.getUint8(8) <= 7 ? 48 : 49);
  const fits = Math.floor(built / 10) === Math.floor(capability / 10) && built <= capability;
  refuse(fits ? "CUDA_ERROR_NOT_SUPPORTED" : "CUDA_ERROR_NO_BINARY_FOR_GPU", fits ? NEEDS_PTX : undefined);
}

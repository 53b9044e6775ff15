import { CU } from "../../driver/index.ts";

const FAMILIES = {
  cuMemHostAlloc: /^CU_MEMHOSTALLOC_/,
  cuMemHostRegister: /^CU_MEMHOSTREGISTER_/,
  cuMemAllocManaged: /^CU_MEM_ATTACH_/,
  cuCtxCreate: /^CU_CTX_(?!\w+MASK)/,
  cuDevicePrimaryCtxSetFlags: /^CU_CTX_(?!\w+MASK)/,
  cuStreamCreate: /^CU_STREAM_NON_BLOCKING/,
  cuEventCreate: /^CU_EVENT_/,
};

export type CallWithFlags = keyof typeof FAMILIES;

export function takesFlags(call: string): call is CallWithFlags {
  return call in FAMILIES;
}

function bitsOf(call: CallWithFlags): [string, number][] {
  return Object.entries(CU).filter((entry): entry is [string, number] & typeof entry =>
    FAMILIES[call].test(entry[0]),
  );
}

/** The bits that mean nothing to a call. */
export function unknownBits(call: CallWithFlags, flags: number): number {
  return bitsOf(call).reduce((rest, [, bit]) => rest & ~bit, flags) >>> 0;
}

/** `6 = CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED`. */
export function decodeFlags(call: CallWithFlags, flags: number): string {
  const names = bitsOf(call)
    .filter(([, bit]) => flags & bit)
    .sort((a, b) => a[1] - b[1])
    .map(([name]) => name);
  const unknown = unknownBits(call, flags);
  const parts = unknown ? [...names, `0x${unknown.toString(16)}`] : names;
  return parts.length === 0 ? "0" : `${flags} = ${parts.join(" | ")}`;
}

export function knownFlags(call: CallWithFlags): string {
  return bitsOf(call)
    .filter(([, bit]) => bit > 0)
    .map(([name, bit]) => `${name} (${bit})`)
    .join(", ");
}

import type { Share } from "./map/words.ts";
import type { MemoryKind } from "./models.ts";
import type { Colour } from "./palette.ts";
import type { Paint } from "./scene.ts";

/** How each kind of memory is called and coloured, in every picture. */
export const MEMORY_STYLE: Record<MemoryKind, { label: string; strong: Colour; pale: Colour }> = {
  device: { label: "device", strong: "blue", pale: "paleBlue" },
  array: { label: "CUDA array", strong: "blue", pale: "paleBlue" },
  managed: { label: "managed", strong: "purple", pale: "palePurple" },
  pinned: { label: "pinned", strong: "green", pale: "paleGreen" },
  registered: { label: "registered", strong: "green", pale: "paleGreen" },
};

/** How each share of a device's memory is painted, in the map and in the panel. */
export const SHARE_PAINT: Record<Share["owner"], Paint & { fill: Colour }> = {
  held: { fill: "blue" },
  stranded: { fill: "paleOrange", stroke: "orange" },
  cached: { fill: "paper", stroke: "blue" },
  own: { fill: "ink" },
  others: { fill: "faint" },
  free: { fill: "panel", stroke: "rule" },
};

// Memory in the states that the map must draw well.
import { blockUsageOf } from "../../kernel/pictures/map/driver-blocks.ts";
import type { Allocation, MemoryState } from "../../kernel/pictures/models.ts";
import { driverBlocks } from "../../kernel/support/driver-blocks.ts";

export const BASE = 0x7f00_0000_0000;
const HOST = 0x7e00_0000_0000;
const [KiB, MiB, GiB] = [2 ** 10, 2 ** 20, 2 ** 30];

type Spec = [name: string, bytes: number, more?: Partial<Allocation> & { gap?: number }];

/** Allocations packed in 512-byte steps, as the driver packs them. */
export function packed(specs: Spec[], address = BASE, common: Partial<Allocation> = {}): Allocation[] {
  return specs.map(([name, bytes, { gap = 0, ...more } = {}], id) => {
    const reserved = more.reserved ?? Math.ceil(bytes / 512) * 512;
    address += gap + reserved;
    const type = `${bytes / 4} × float32`;
    const allocation = { id, context: 1, name, bytes, reserved, type, cell: 3, line: 1 };
    return { ...allocation, kind: "device", address: address - reserved, ...common, ...more };
  });
}

const context = (id, name, more = {}) => ({
  id,
  name,
  device: 0,
  current: id === 1,
  cell: id,
  others: {},
  ...more,
});

export function state(allocations: Allocation[], more: Partial<MemoryState> = {}): MemoryState {
  const used = allocations.reduce((sum, { reserved }) => sum + reserved, 0);
  return {
    devices: [
      {
        ordinal: 0,
        name: "NVIDIA H200",
        simulated: false,
        totalBytes: 140 * GiB,
        freeBytes: 131 * GiB - used,
      },
    ],
    contexts: [context(1, "primary context", { others: { module: 1 } })],
    allocations,
    released: [],
    overruns: [],
    ...more,
  };
}

const EROSION = "water sediment velocity rain flow terrain hardness slope normal deposit flux scratch result";
const erosion = packed(EROSION.split(" ").map((name) => [name, 256]));

export function overrun({ name, address, bytes }: Allocation, from: number, to: number) {
  const bounds = { arrayStart: address, arrayEnd: address + bytes };
  return {
    kernel: "update_flow",
    access: "write" as const,
    array: name,
    ...bounds,
    from: address + from,
    to: address + to,
  };
}

export function many(count: number): MemoryState {
  const specs = Array.from({ length: count }, (_, index): Spec => {
    const cell = 2 + Math.floor((5 * index) / count);
    if (index === Math.floor(count / 3)) return ["weights", 64 * MiB, { cell }];
    return [
      cell === 4 ? `part[${index}]` : "tile",
      200 + 100 * (index % 7),
      { cell, gap: index % 97 ? 0 : 1024 },
    ];
  });
  return state(packed(specs), { changedBy: 6 });
}

export const ODD_NAMES = [
  "a_very_long_name_that_goes_on_and_on_until_nobody_reads_it_any_more_1",
  "<script>alert(1)</script>",
  `"&'</text><svg onload=x>`,
  "температура_ШЩЖЮ",
  "θερμοκρασία",
  "温度",
  "درجة",
  "tab\tnew\nline\u0000\u202e\ud800",
  "WWWWWWWWWWWWWWWWWWWWWWWW",
  "🔥",
];

const mixed = packed([
  ["image", 3 * MiB, { cell: 2 }],
  ["old", 2 * MiB, { cell: 2 }],
  ["pitched", 1200 * KiB, { cell: 2, reserved: 2 * MiB }],
  ["a", 1.5 * MiB, { cell: 4, reserved: 2 * MiB, pool: "pool", gap: MiB }],
  ["", 2 * MiB, { cell: 4, pool: "pool", idle: true }],
  ["b", 2 * MiB, { cell: 5, pool: "pool" }],
  ["shared", 4 * MiB, { cell: 5, kind: "managed", gap: 3 * GiB }],
]);

function stranded(): MemoryState {
  const kept = packed(
    Array.from({ length: 30 }, (_, index) => [`kept[${index}]`, 256 * KiB, { gap: index && 1792 * KiB }]),
  );
  const memory = state(kept, { moment: { cell: 9, ended: true, stack: ODD_NAMES } });
  const accounts = { heldBytes: 7.5 * MiB, strandedBytes: 52.5 * MiB, cachedBytes: 0, ownBytes: 2 * MiB };
  Object.assign(memory.devices[0], { accounts, driverBlocks: blockUsageOf(driverBlocks(kept)) });
  return memory;
}

export const STATES: Record<string, MemoryState> = {
  empty: state([], {
    contexts: [],
    devices: [{ ordinal: 0, name: "NVIDIA H200", simulated: true, totalBytes: 4 * GiB }],
  }),
  one: state(packed([["x", 4_000_000]]), { changedBy: 3 }),
  erosion: state(erosion, { changedBy: 3, overruns: [overrun(erosion[4], 256, 16 * KiB)] }),
  offByOne: state(erosion.slice(0, 3), {
    overruns: [overrun(erosion[1], 256, 260), overrun(erosion[0], -8, -4)],
  }),
  stranded: stranded(),
  rerun: state(
    packed([
      ["x", MiB, { cell: 2, leaving: true }],
      ["x", MiB],
    ]),
    { changedBy: 3 },
  ),
  extremes: state(
    packed([
      ["counter", 64, { cell: 2 }],
      ["volume", 8 * GiB, { gap: 2 * MiB - 512 }],
    ]),
    { changedBy: 3 },
  ),
  mixed: state(
    [
      ...mixed.filter(({ name }) => name !== "old"),
      ...packed(
        [
          ["staging", 8 * MiB, { cell: 2 }],
          ["rays", 12_448_800, { cell: 5, deviceAddress: BASE + 8 * GiB }],
          ["frames", 4 * MiB, { kind: "registered", gap: GiB }],
        ],
        HOST,
        { kind: "pinned" },
      ),
      ...packed([["texels", 16 * MiB]], 0, { kind: "array" }),
    ],
    { changedBy: 5, released: [mixed[1]] },
  ),
  contexts: state(
    [1, 2, 4, 5, 6, 7, 8].flatMap((id) =>
      packed(
        [
          ["keys", id * MiB],
          ["values", 4 * MiB],
        ],
        BASE + id * GiB,
        { context: id, cell: id },
      ),
    ),
    {
      changedBy: 8,
      contexts: [1, 2, 3, 4, 5, 6, 7, 8].map((id) => context(id, `pass ${id}`, { others: { stream: id } })),
    },
  ),
  names: state(packed(ODD_NAMES.map((name) => [name, 1024])), {
    changedBy: 3,
    contexts: [context(1, ODD_NAMES.join(""))],
  }),
};

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { accessText } from "../../kernel/pictures/access/words.ts";
import { byAddress } from "../../kernel/pictures/map/bound.ts";
import { wholeMap } from "../../kernel/pictures/map/build.ts";
import { drawMap } from "../../kernel/pictures/map/draw.ts";
import { countAllocations, MAP_MEDIA_TYPE } from "../../kernel/pictures/map/model.ts";
import { mapPicture } from "../../kernel/pictures/map/picture.ts";
import { DARK, LIGHT } from "../../kernel/pictures/palette.ts";
import { parseSvg } from "../../kernel/pictures/rasterize.ts";
import { linearTicks } from "../../kernel/pictures/scales.ts";
import { Scene, storedForm } from "../../kernel/pictures/scene.ts";
import { toSvg } from "../../kernel/pictures/svg.ts";
import { textWidth } from "../../kernel/pictures/text.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import savedDrawing from "../fixtures/drawing-v1.json" with { type: "json" };
import savedMap from "../fixtures/map-v1.json" with { type: "json" };
import { ACCESSES, SAMPLES } from "./samples.ts";
import { many, ODD_NAMES, overrun, packed, STATES, state } from "./states.ts";

const crowd = many(100_000);
const draw = (memory, width?) => drawMap(byAddress(wholeMap(memory)), width);
const texts = (scene) => scene.shapes.filter((shape) => shape.type === "text");
const words = (scene) => texts(scene).map((shape) => shape.text);
const blocks = (tiles) => tiles.filter(({ tile }) => tile.block);

function labelProblems(scene) {
  const boxes = texts(scene).map(({ x, y, text, style }) => {
    const width = textWidth(text, style);
    const left = x - width * { start: 0, middle: 0.5, end: 1 }[style.anchor ?? "start"];
    return { text, left, right: left + width, top: y - 0.76 * style.size, bottom: y + 0.24 * style.size };
  });
  const touch = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return boxes.flatMap((box, index) => [
    ...(box.left >= 0 && box.right <= scene.width && box.bottom <= scene.bottom
      ? []
      : [`${box.text} is outside`]),
    ...boxes
      .slice(0, index)
      .flatMap((other) => (touch(box, other) ? [`${box.text} touches ${other.text}`] : [])),
  ]);
}

const SCENES = {
  ...SAMPLES,
  ...Object.fromEntries(
    Object.entries(STATES).map(([name, memory]) => [`map: ${name}`, () => draw(memory).scene]),
  ),
  "map: crowd": () => draw(crowd).scene,
};

describe("every picture", () => {
  test.each(Object.keys(SCENES))("keeps its labels apart and its names as text (%s)", (name) => {
    const scene = SCENES[name]();
    expect(labelProblems(scene)).toEqual([]);
    const svg = toSvg(scene);
    const tags = new Set([...svg.matchAll(/<\/?(\w+)/g)].map(([, tag]) => tag));
    expect(["svg", "defs", "pattern", "rect", "polyline", "polygon", "text", "image"]).toEqual(
      expect.arrayContaining([...tags]),
    );
    expect(svg.match(/<svg/g)).toHaveLength(1);
    expect(svg.replace(/href="[^"]*"/g, "")).not.toMatch(/="[^"]*(NaN|Infinity|undefined)|(width|height)="-/);
    expect(parseSvg(svg).width).toBe(scene.width);
  });

  test.each(Object.keys(SAMPLES))("is drawn from its stored form as from itself (%s)", (name) => {
    const scene = SAMPLES[name]();
    expect(toSvg(storedForm(scene), DARK)).toBe(toSvg(scene, DARK));
  });

  test("that was stored in format 1 still draws, in either palette", () => {
    for (const palette of [LIGHT, DARK]) {
      expect(toSvg(savedDrawing, palette)).toContain(`fill="${palette.ink}">values</text>`);
      expect(toSvg(savedDrawing, palette)).toContain(`fill="#ffffff">0</text>`);
    }
  });

  test("that was edited gets no attribute of its own into the page", () => {
    const box = { x: '"><script>', y: 0, width: 1, height: 1, onclick: "alert(1)" };
    const shapes = [
      { type: "rect", box, paint: {} },
      { type: "image", box, base64Png: '" onload="alert(1)' },
    ];
    expect(toSvg({ width: 9, bottom: 9, shapes })).not.toMatch(/<script|onclick|" onload/);
  });

  test("is laid out with widths that the real font stays within", () => {
    const ascii = String.fromCharCode(...Array.from({ length: 94 }, (_, index) => 33 + index));
    for (const text of [ascii, ...ODD_NAMES.slice(0, 5), "↑ ↓ → ⇄ × − – … · »"]) {
      for (const style of [{ size: 20 }, { size: 20, bold: true }]) {
        const scene = new Scene(3000);
        scene.bottom = 50;
        const estimate = scene.text(0, 30, text, style);
        const inked = parseSvg(toSvg(scene).replace(/<rect x="0.5"[^>]*>/, "")).getBBox();
        expect(inked.x + inked.width).toBeLessThanOrEqual(estimate + 1);
        expect(inked.x + inked.width).toBeGreaterThan(0.6 * estimate);
      }
    }
  });

  test("has text of at least 4.5 to 1 contrast, in both palettes", () => {
    const luminance = (hex) =>
      [0.2126, 0.7152, 0.0722].reduce((sum, weight, channel) => {
        const value = Number.parseInt(hex.slice(1 + 2 * channel, 3 + 2 * channel), 16) / 255;
        return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
      }, 0.05);
    const pairs =
      "ink/paper muted/paper muted/panel fault/paper fault/paleFault green/paper blue/paper ink/paleOrange";
    for (const palette of [LIGHT, DARK]) {
      for (const pair of pairs.split(" ")) {
        const [a, b] = pair.split("/").map((role) => luminance(palette[role]));
        expect(Math.max(a / b, b / a), pair).toBeGreaterThanOrEqual(4.5);
      }
    }
  });

  test("gets a few rising ticks that enclose any range", () => {
    const value = fc.double({ min: -1e300, max: 1e300, noNaN: true });
    const property = fc.property(value, value, (a, b) => {
      const [low, high] = [Math.min(a, b), Math.max(a, b)];
      const ticks = linearTicks(low, high, 7);
      const slack = (ticks[1] - ticks[0]) / 100;
      expect(ticks.length).toBeLessThan(12);
      expect(slack).toBeGreaterThan(0);
      expect(ticks[0] - slack <= low && high <= ticks.at(-1) + slack).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("the map", () => {
  test("is the same for the same state", () => {
    const [first, second] = [STATES.mixed, structuredClone(STATES.mixed)].map((memory) =>
      mapPicture(memory).png(),
    );
    expect(Buffer.compare(first, second)).toBe(0);
  });

  test("labels 64 bytes beside 8 GiB, and marks what is not to scale", () => {
    const { scene, tiles } = draw(STATES.extremes);
    expect(words(scene)).toEqual(
      expect.arrayContaining(["counter", "64 B · cell 2", "8 GiB · cell 3", "enlarged"]),
    );
    expect(blocks(tiles).map(({ tile }) => tile.scale)).toEqual(["enlarged", "true"]);
  });

  test("shows whom an overrun reaches, and nobody else", () => {
    const { scene } = draw(STATES.erosion);
    const red = texts(scene).filter((shape) => shape.style.colour === "fault");
    expect(red.map((shape) => shape.text)).toEqual([
      "update_flow wrote up to 15.8 KiB past the end of flow",
      ..."terrain hardness slope normal deposit flux scratch result".split(" "),
    ]);
    expect(String(mapPicture(STATES.erosion))).toMatch(/^ {2}> 0x\w+ +flow .*\n {2}! 0x\w+ +terrain /m);
    expect(String(mapPicture(STATES.offByOne))).toContain("No other array lies within that reach");
  });

  test("says how many contexts it had no room for", () => {
    const contexts = Array.from({ length: 12 }, (_, id) => ({
      ...STATES.one.contexts[0],
      id,
      current: id === 11,
    }));
    const map = mapPicture(state([], { contexts }));
    expect(String(map)).toMatch(/current[\s\S]*Not shown: 3 more contexts/);
  });

  test("tells a subarray from the rest of its parent", () => {
    const [parent] = packed([["b", 4096]]);
    const part = { ...parent, address: parent.address + 1024, bytes: 512 };
    expect(String(mapPicture(state([parent], { overruns: [overrun(part, 512, 1024)] })))).toContain(
      "512 B past the end of a subarray of b. Unchecked, it could have written into the rest of b.",
    );
  });

  test("keeps a few named arrays apart from many that are alike", () => {
    const specs = [["kept", 64], ["other", 64], ...Array(5000).fill(["part", 512])];
    expect(words(draw(state(packed(specs))).scene)).toEqual(expect.arrayContaining(["kept", "other"]));
  });

  test("keeps lists apart before it spends tiles on the gaps within one", () => {
    const list = (name, length, more) =>
      Array.from({ length }, (_, index) => [`${name}[${index}]`, 512, more]);
    const specs = [...list("more", 1000), ...list("tiles", 150), ...list("kept", 60, { gap: 2 ** 21 })];
    expect(words(draw(state(packed(specs))).scene)).toEqual(
      expect.arrayContaining(["1,000 × more[…]", "150 × tiles[…]"]),
    );
  });

  test("keeps the array at fault and its first victim out of any aggregate", () => {
    const source = crowd.allocations[50_000];
    const { tiles } = draw({ ...crowd, overruns: [overrun(source, source.bytes, 1e6)] });
    const singles = blocks(tiles).flatMap(({ tile }) => (tile.block.count === 1 ? [tile.block.name] : []));
    expect(singles).toEqual(expect.arrayContaining(["part[50000]", "part[50001]", "weights"]));
  });

  test("of 100,000 allocations stays under 500 KB, as does one of many crowded contexts", () => {
    const contexts = STATES.contexts.contexts;
    const allocations = crowd.allocations.slice(-5000).map((allocation, index) => ({
      ...allocation,
      name: `${"𝔵ж".repeat(40)}${index}`,
      type: `${index} × ${"struct".repeat(20)}`,
      cell: index,
      context: 1 + (index % contexts.length),
      kind: ["device", "pinned", "array"][index % 3],
    }));
    for (const memory of [crowd, { ...crowd, contexts, allocations }]) {
      const bundle = mapPicture(memory)[displaySymbol]();
      expect(Buffer.byteLength(JSON.stringify(bundle))).toBeLessThan(500_000);
    }
    expect(countAllocations(mapPicture(crowd)[displaySymbol]()[MAP_MEDIA_TYPE])).toBe(100_000);
  });

  test("accounts for every byte, in address order and to scale unless marked, whatever is allocated", () => {
    const size = fc
      .integer({ min: 0, max: 33 })
      .chain((bits) => fc.integer({ min: 1, max: 2 ** Math.min(bits, 30) }));
    const more = fc.record({
      gap: fc.constantFrom(0, 0, 0, 512, 2 ** 21, 2 ** 34),
      cell: fc.integer({ min: 1, max: 1200 }),
      pool: fc.constantFrom(undefined, undefined, "pool"),
    });
    const specs = fc.array(fc.tuple(fc.constantFrom("x", "", ...ODD_NAMES), size, more), {
      minLength: 1,
      maxLength: 90,
      size: "max",
    });
    const property = fc.property(
      specs,
      fc.constantFrom(440, 600, 880),
      fc.boolean(),
      (spec, width, faulted) => {
        const allocations = packed(spec);
        const overruns = faulted ? [overrun(allocations[0], -4, 2 ** 22)] : [];
        const { scene, tiles } = draw(state(allocations.toReversed(), { overruns }), width);
        expect(labelProblems(scene)).toEqual([]);
        const sum = (items) => items.reduce((total, item) => total + item.bytes, 0);
        expect(sum(blocks(tiles).map(({ tile }) => tile.block))).toBe(sum(allocations));
        expect(tiles.slice(1).map(({ tile }) => tile.start)).toEqual(
          tiles.slice(0, -1).map(({ tile }) => tile.end),
        );
        expect(Math.max(...tiles.map(({ bar }) => bar.x + bar.width))).toBeLessThan(width);
        const scales = tiles.flatMap(({ tile }) =>
          tile.scale === "true" ? [tile.width / (tile.end - tile.start)] : [],
        );
        expect(Math.max(...scales) / Math.min(...scales)).toBeCloseTo(1, 6);
      },
    );
    fc.assert(property, { seed: 7, numRuns: 60 });
  });

  test.each(Object.keys(STATES))("keeps its labels apart at its narrowest (%s)", (name) => {
    expect(labelProblems(draw(STATES[name], 440).scene)).toEqual([]);
  });

  test("has one banner for the lines of a kernel that overrun one array", () => {
    const [, flow] = STATES.erosion.allocations;
    const overruns = [260, 1280, 512].map((to) => overrun(flow, 256, to));
    expect(words(draw({ ...STATES.erosion, overruns }).scene).filter((text) => /wrote/.test(text))).toEqual([
      "update_flow wrote up to 1 KiB past the end of sediment",
    ]);
  });

  test("draws the driver's blocks, and says what keeps them", () => {
    const { scene, driverBlocks } = draw(STATES.stranded);
    expect(driverBlocks.map(({ block }) => block.used)).toEqual(Array(12).fill([[0, 1 / 8]]));
    expect(words(scene)).toEqual(
      expect.arrayContaining([
        "52.5 MiB stranded in driver blocks",
        "kept[11]",
        "Releasing kept[…] × 30 (7.5 MiB) would free 30 blocks (60 MiB).",
      ]),
    );
  });

  test("that was saved in format 1 still draws", () => {
    expect(words(drawMap(savedMap).scene)).toEqual(
      expect.arrayContaining(["image", "− old", "+ rays", "⇄1", "idle"]),
    );
  });
});

test("simulated work is never put on an axis of time", () => {
  const said = words(SAMPLES.traceInSteps()).join("\n");
  expect(said).toMatch(/SIMULATED[\s\S]*steps, not time/);
  expect(said).not.toMatch(/milliseconds|\bms\b/);
});

test("access patterns are named for what they are", () => {
  const lines = accessText(ACCESSES).split("\n");
  expect(lines[1]).toContain("Line 4 reads input: global · 32 threads, side by side");
  expect(lines[2]).toContain("1,024 elements apart");
  expect(lines[4]).toContain("8 threads, all at element 0");
  expect(lines.slice(-2).map((line) => /\d+-way/.exec(line)[0])).toEqual(["32-way", "2-way"]);
});

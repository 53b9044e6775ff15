import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { byAddress, byName, isComplete } from "../../kernel/pictures/map/bound.ts";
import { wholeMap } from "../../kernel/pictures/map/build.ts";
import { pack, unpack } from "../../kernel/pictures/map/inventory.ts";
import { countAllocations, lanesOf, MAP_MEDIA_TYPE } from "../../kernel/pictures/map/model.ts";
import { narrow } from "../../kernel/pictures/map/narrow.ts";
import { mapPicture } from "../../kernel/pictures/map/picture.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import savedWithInventory from "../fixtures/map-inventory-v1.json" with { type: "json" };
import savedMap from "../fixtures/map-v1.json" with { type: "json" };
import { BASE, many, ODD_NAMES, packed, STATES, state } from "./states.ts";

const list = (name, length, bytes = 64) => Array.from({ length }, (_, index) => [`${name}[${index}]`, bytes]);
const blocksOf = (model) => lanesOf(model).flatMap((lane) => lane.blocks);
const namesIn = (model) => blocksOf(model).map((block) => block.name);
const asSaved = (data) => JSON.parse(JSON.stringify(data));
const saved = (memory, source?) => asSaved(mapPicture(memory, source)[displaySymbol]()[MAP_MEDIA_TYPE]);
const found = (model, filter) => countAllocations(byAddress(narrow(model, { filter })));

describe("a filter", () => {
  const model = wholeMap(STATES.mixed);

  test.each([
    [" STAG ", ["staging"]],
    ["cell 4", ["a", ""]],
    ["cell 5 pool", ["b"]],
    ["managed", ["shared"]],
    ["786432 × float", ["image"]],
    ["x", ["texels"]],
    ["nobody", []],
    ["(", []],
  ])("of %j finds %j", (filter, names) => {
    expect(namesIn(narrow(model, { filter }))).toEqual(names);
  });

  test("finds a context that the map has no room to draw", () => {
    const contexts = Array.from({ length: 12 }, (_, id) => ({
      ...STATES.one.contexts[0],
      id,
      name: `pass ${id}`,
    }));
    const memory = state(
      contexts.flatMap(({ id }) => packed([["x", 999 - id]], BASE + 1024 * id, { context: id })),
      { contexts },
    );
    expect(String(mapPicture(memory))).not.toContain("pass 11");
    expect(String(mapPicture(memory, { filter: "pass 11" }))).toMatch(
      /^1 of 12 allocations matches[\s\S]*\npass 11/,
    );
    expect(found(wholeMap(memory), "pass 1")).toBe(1);
  });

  test("can be combined with a range of addresses", () => {
    const zoom = { context: 1, space: "device", start: BASE, end: BASE + 5 * 2 ** 20 };
    expect(namesIn(narrow(model, { zoom }))).toEqual(["image", "old"]);
    expect(namesIn(narrow(model, { zoom, filter: "im" }))).toEqual(["image"]);
  });
});

describe("a saved map", () => {
  test("finds every match among 100,000 allocations that loops made", () => {
    const long = `${"a".repeat(40)}_needle_${"z".repeat(40)}`;
    const specs = [
      ...list("small", 1000),
      ["learningRate", 4],
      ...list("more", 98_848),
      ...list("tiles", 150),
      [long, 8],
    ];
    const map = saved(state(packed(specs)));
    const whole = unpack(map, map.inventory);
    const filters = [
      "small",
      "learningRate",
      "more",
      "tiles",
      "tiles[…]",
      "more[77777]",
      "needle",
      "primary",
      "cell 3",
    ];
    expect(filters.map((filter) => found(whole, filter))).toEqual([
      1000, 1, 98_848, 150, 150, 1, 1, 100_000, 100_000,
    ]);
  });

  test("lists its allocations without loss, whatever they are", () => {
    const name = fc.constantFrom(
      "",
      "x",
      "t[7]",
      "t[8]",
      "t[9]",
      "t[10]",
      "a007",
      "a008",
      "9".repeat(30),
      ...ODD_NAMES,
    );
    const more = fc.record({ gap: fc.constantFrom(0, 0, 512), cell: fc.constantFrom(1, 1, 2) });
    const specs = fc.array(fc.tuple(name, fc.constantFrom(64, 64, 600), more), {
      maxLength: 60,
      size: "max",
    });
    const survives = (memory) => {
      const whole = wholeMap(memory);
      expect(asSaved(unpack(byAddress(whole), asSaved(pack(whole, 1e6))))).toEqual(asSaved(whole));
    };
    fc.assert(
      fc.property(specs, (spec) => survives(state(packed(spec)))),
      { seed: 3, numRuns: 200 },
    );
    survives(STATES.mixed);
  });

  test("leaves the search to the runner when a list would be too large", () => {
    let kept: object | undefined;
    const keep = (whole) => {
      kept = whole;
      return "key";
    };
    const map = saved(many(20_000), { keep });
    expect([map.inventory, map.keptAs, isComplete(map)]).toEqual([undefined, "key", false]);
    expect(found(kept, "part[9999]")).toBe(1);
  });

  test("needs no list when it has every allocation by itself", () => {
    const map = saved(STATES.mixed);
    expect([map.inventory, isComplete(map), isComplete(savedMap)]).toEqual([undefined, true, true]);
    expect(isComplete(saved(STATES.names))).toBe(false);
  });

  test("with a list in format 1 can still be searched", () => {
    expect(found(unpack(savedWithInventory, savedWithInventory.inventory), "tiles[14")).toBe(11);
  });

  test("that claims endless allocations is refused", () => {
    const inventory = structuredClone(savedWithInventory.inventory);
    inventory.contexts[0].lanes[0].runs[0][4] = 1e15;
    expect(() => unpack(savedWithInventory, inventory)).toThrow("too many allocations");
  });
});

describe("the panel's rows", () => {
  const rows = (model) => blocksOf(byName(model)).map(({ name, count }) => [name, count]);

  test("are one for each list, wherever its members lie", () => {
    const pairs = list("small", 1000).flatMap((small, index) => [small, [`more[${index}]`, 128]]);
    expect(rows(wholeMap(state(packed([...pairs, ["learningRate", 4]]))))).toEqual([
      ["small[…]", 1000],
      ["more[…]", 1000],
      ["learningRate", 1],
    ]);
  });

  test("are the largest of too many, and a search finds the others", () => {
    const whole = wholeMap(
      state(packed(Array.from({ length: 500 }, (_, index) => [`v${index}_`, 4 + index]))),
    );
    expect([rows(whole).length, rows(whole)[0]]).toEqual([400, ["v100_", 1]]);
    expect(rows(narrow(whole, { filter: "v7_" }))).toEqual([["v7_", 1]]);
  });
});

import { beforeAll, expect, test } from "vitest";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();

const SOURCE = `%%cuda -DFROM_OPTION=7
#include "body.cuh"
#define EARLY 1
#define LATE 2
#define DEFAULTED 3
#define TILE 16
#define AREA (TILE * TILE)
#define STEP 0.1f
#define ALL 0xffffffffffffffffull
#define INDEX threadIdx.x
#define T float
const float GRAVITY = -6.5f;
const float TWICE = GRAVITY * 2;
constexpr long OFFSET = -3;
constexpr bool WRAP = true;
constexpr int window = 4;
enum Kind { ROCK, GAS = 5 };
struct Base { char tag; };
struct Particle : Base { float4 position; double mass; short grid[2][3]; Kind kind; };
#pragma pack(push, 1)
struct Packed { char a; float b; };
#pragma pack(pop)
typedef struct __align__(32) { Packed inner; } Wide;
union Either { int i; float f; };
struct Bits { int low : 3; };
namespace physics { template <class U> struct Pair { U a, b; }; }
__global__ void fill(Particle* p, Wide* w) {
  p[1].tag = 7; p[1].position.w = 2; p[1].mass = sizeof(Particle); p[1].grid[1][2] = -4; p[1].kind = GAS;
  w[1].inner = { 1, p[0].position.y };
}`;

beforeAll(async () => {
  await kernel.ok('const EARLY = "mine"; interface Body { alive: boolean }');
  await kernel.ok("%%cuda --header body.cuh\n#pragma once\nstruct Body { float3 at; bool alive; };");
  await kernel.ok(SOURCE);
});

const errorOf = async (code) => (await kernel.run(code)).error.traceback;

test("a struct is a dtype, whose members are where the kernel has them", async () => {
  await kernel.ok(`
    const zero = { tag: 0, position: [0, 9, 0, 0], mass: 0, grid: [[0, 0, 0], [0, 0, 0]], kind: ROCK };
    const particles = cuda.toDevice([zero, zero], { dtype: Particle }), wides = cuda.zeros(Wide, 2);
    fill.launch({ grid: 1, block: 1 }, particles, wides);`);
  expect(await kernel.json("[particles.toArray()[1], wides.toArray()[1]]")).toEqual([
    {
      tag: 7,
      position: [0, 9, 0, 2],
      mass: 64,
      grid: [
        [0, 0, 0],
        [0, 0, -4],
      ],
      kind: 5,
    },
    { inner: { a: 1, b: 9 } },
  ]);
  expect(await kernel.json("[Particle, Wide, Body].map((s) => [s.byteLength, s.alignment])")).toEqual([
    [64, 16],
    [32, 32],
    [16, 4],
  ]);
});

test("using one gets no false type warning, and Tab knows the names", async () => {
  const cell = await kernel.run(
    "const heavy: number = cuda.zeros(Particle, TILE).toArray()[0].mass * 2; let body: Body; WRAP.length",
  );
  await kernel.run("", { silent: true });
  await cell.until(() => cell.asides("warning").length > 0);
  expect(String(cell.asides("warning")).match(/Type warning.*/g)).toEqual([
    expect.stringContaining("'boolean'"),
  ]);
  expect((await kernel.ask("complete_request", { code: "GRAV", cursor_pos: 4 })).matches).toEqual([
    "GRAVITY",
  ]);
});

test("a layout that differs only in its padding is another dtype", async () => {
  const copy = (dtype) => `cuda.zeros(Packed, 1).copyFrom(cuda.zeros(${dtype}, 1)).length`;
  expect(await kernel.value(copy('fill.module.dtype("Packed")'))).toBe("1");
  expect(await errorOf(copy('cuda.struct({ a: "int8", b: "float32" })'))).toContain(
    "b: float32 at 1 } in 5 bytes",
  );
});

test("constants have the compiler's values", async () => {
  expect(await kernel.json("[TILE, AREA, STEP, String(ALL), TWICE, OFFSET, WRAP, GAS, FROM_OPTION]")).toEqual(
    [16, 256, Math.fround(0.1), "18446744073709551615", -13, -3, true, 5, 7],
  );
});

test("what is no number, or would mislead a package, gets no name", async () => {
  expect(await kernel.json("[typeof INDEX, typeof T, typeof window]")).toEqual(Array(3).fill("undefined"));
  expect(await kernel.value('fill.module.constant("window")')).toBe("4");
});

test("a module gives any type by its C++ spelling", async () => {
  expect(await kernel.value('fill.module.dtype("physics::Pair<double>")')).toBe(
    "struct { a: float64, b: float64 }",
  );
  expect(await kernel.json('fill.module.dtype("T")')).toBe("float32");
});

test.each([
  ["Either", "`Either` cannot be a dtype: `f` shares its bytes"],
  ["Bits", "`low` is a bit-field"],
  ['fill.module.dtype("Partcle")', "Did you mean `Particle`?"],
  ['fill.module.constant("INDEX")', "`INDEX` is not a number that is known"],
  ['cuda.loadModule(fill.module.kernel("fill").ptx).dtype("Particle")', "came as PTX or a cubin"],
])("%s is refused", async (code, message) => {
  expect(await errorOf(code)).toContain(message);
});

test("the notebook's own variables win, whether they come before or after", async () => {
  await kernel.ok(
    'const LATE = "later"; const Base = cuda.struct({ mine: "int32" }); globalThis.DEFAULTED ??= 30',
  );
  await kernel.ok('var OFFSET = OFFSET || 40; const GAS = typeof GAS === "undefined" ? 50 : GAS');
  await kernel.ok(SOURCE);
  expect(await kernel.json("[EARLY, LATE, Base.fields, DEFAULTED, OFFSET, GAS]")).toEqual([
    "mine",
    "later",
    { mine: "int32" },
    30,
    40,
    50,
  ]);
  expect(await kernel.json('Object.keys(globalThis).includes("TILE")')).toBe(false);
});

test("the latest cell's definition holds, though another of its macros has no value", async () => {
  await kernel.ok("%%cuda\n#define TILE 8\n#if 0\n#define SKIPPED 1\n#endif");
  expect(await kernel.value("TILE")).toBe("8");
});

test("%recover keeps the names, and the layout of a pinned array", async () => {
  await kernel.ok("const kept = cuda.pinned(Wide, 2).fill({ inner: { a: 3, b: 4 } })");
  await kernel.ok("%recover");
  expect(await kernel.json("[TILE, AREA, kept.byteLength, kept.toArray()[1]]")).toEqual([
    8,
    256,
    64,
    { inner: { a: 3, b: 4 } },
  ]);
});

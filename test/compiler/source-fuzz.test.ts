import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isDoubtful } from "../../kernel/compiler/doubtful-errors.ts";
import { explain } from "../../kernel/compiler/explain.ts";
import { Headers } from "../../kernel/compiler/headers.ts";
import { CompileError } from "../../kernel/compiler/index.ts";
import { templatesIn } from "../../kernel/compiler/signatures/kernels.ts";
import { damaged, fuzzing } from "../support/fuzz.ts";
import { unitOf } from "../support/sources.ts";

const SAMPLES = ["programs", "pasted"].flatMap((name) => {
  const folder = join(import.meta.dirname, "../fixtures", name);
  return readdirSync(folder).map((file) => readFileSync(join(folder, file), "utf8"));
});

const PIECES = [
  ...'( ) { } [ ] < > >> ; , : :: = * ~ # ## ... " \' R"( )" /* */ // \\ 0 0x 1.5 a b F G é \ud800'.split(
    " ",
  ),
  ...`struct enum class namespace template typedef using extern "C" const constexpr static operator void int float try catch public
    __global__ __device__ __host__ __attribute__ __linux__ threadIdx defined __has_include __VA_ARGS__ constructor __proto__`.split(
    /\s+/,
  ),
  ...[
    "define F(a, b)",
    "define G",
    "define F(...)",
    "undef F",
    "if",
    "ifdef",
    "elif",
    "else",
    "endif",
    "pragma once",
    "include",
  ].map((directive) => `\n#${directive} `),
  ...[
    '\n#include "a.h"\n',
    "\n#include <math.h>\n",
    "\n",
    "\\\n",
    "void f() {}",
    "__global__ void k() {}",
    'R"(\n)"',
    '"\\\n"',
  ],
  "\n#define F(a) void h() {} __device__ auto v = a;\n",
  "F(",
];
const soup = fc
  .array(fc.tuple(fc.constantFrom(...PIECES), fc.constantFrom(" ", " ", "")), { maxLength: 60, size: "max" })
  .map((pieces) => pieces.flat().join(""));

const MESSAGES = [
  'identifier "a" is undefined',
  'attribute "__global__" does not apply here',
  "not allowed in JIT mode",
  "no constructor",
];

function splitOrRefused(text, header) {
  try {
    return unitOf(text, { headers: { "a.h": header } });
  } catch (error) {
    if (!(error instanceof CompileError && /may have at most|could not be read/.test(error.message)))
      throw error;
  }
}

function check(text, header) {
  const unit = splitOrRefused(text, header);
  if (!unit) return;
  unit.host.foldConstantsIn(unit.host.all);
  for (const [file, rendered] of Object.entries(unit.render(() => "other.h")))
    expect(rendered.split("\n").length).toBe(unit.files[file].split("\n").length);
  // A kernel that is written out stays on its line.
  const lines = new Headers(unit, "").render().text.split("\n");
  for (const { tokens, specifiers, isMember } of unit.host.all) {
    const keyword = tokens.find(
      ({ text, expansion, span }) => text === "__global__" && !expansion && span.file === "cell.cu",
    );
    if (keyword && specifiers.has("__global__") && !isMember)
      expect(lines[unit.lineOf(keyword) - 1]).toContain("__global__");
  }
  unit.host.needed();
  unit.host.names();
  templatesIn(unit);
  const errors = MESSAGES.map((message, n) => ({
    severity: "error",
    message,
    file: "cell.cu",
    line: n + 1,
    column: 3,
    notes: [],
  }));
  for (const error of explain(errors, unit, new Set(), { missing: [], includes: [] }))
    isDoubtful(error, unit);
}

test("a damaged program is split with its lines in place, or refused by name", () => {
  fc.assert(
    fc.property(damaged(SAMPLES), (text) => void check(text, "")),
    fuzzing(200),
  );
});

test("so is any row of C++'s tokens and directives", () => {
  fc.assert(
    fc.property(soup, soup, (text, header) => void check(text, header)),
    fuzzing(600),
  );
});

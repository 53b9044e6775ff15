// Random kernels, each written line for line in C++ and in JavaScript. Both must run the same lines, with the same values.
import fc from "fast-check";
import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";
import { fuzzing } from "../support/fuzz.ts";
import { range } from "./threads-support.ts";

useCuda();

const THREADS = 6;
const MIX = `__device__ __forceinline__ int mix(int x, int y) {
  if (x > y)
    return x - y;
  return y;
}`;

const name = fc.constantFrom("a", "b", "c");
const condition = fc.oneof(
  fc.tuple(name, name).map(([x, y]) => `${x} % 3 < ${y} % 4`),
  name.map((x) => `p && ${x} % 2 == 1`),
  name.map((x) => `${x} % 2 == 0 || ${x} > 50`),
  fc.constant("p"),
);
const { body } = fc.letrec((tie) => ({
  body: fc.array(tie("statement"), { minLength: 1, maxLength: 4 }),
  statement: fc.oneof(
    { maxDepth: 3, depthSize: "medium" },
    fc.tuple(fc.constantFrom("add", "add", "copy", "set", "local", "call"), name, name),
    fc.tuple(fc.constantFrom("flag", "break", "continue", "return"), condition),
    fc.tuple(
      fc.constantFrom("if", "else", "for", "while", "do", "switch"),
      condition,
      tie("body"),
      tie("body"),
    ),
  ),
}));

/** Lines as pairs of C++ and JavaScript. In that, `@` notes that the line has run. */
function write(statements, loop, unique) {
  const both = (text) => [text, `${text} @;`];
  const brace = (text) => [text, text];
  const test = (holds, then = "{") => [`if (${holds}) ${then}`, `if (@, ${holds}) ${then}`];
  // A value that nothing uses is not computed.
  const use = (...names) => [`out[0] += ${names.join(" + ")};`, "@;"];
  const jump = (holds, word) => [test(holds, ""), [`${word};`, `{ @; ${word}; }`]];
  const inner = (each, inLoop = loop) => write(each, inLoop, unique);
  return statements.flatMap(([kind, x, y, z]) => {
    const v = `v${unique.next++}`;
    const [declared, tested] = [[`int ${v} = 0;`, `let ${v} = 0; @;`], `${v} < 1 + t % 3`];
    const forms = {
      add: () => [both(`${x} = (${x} * 3 + ${y} + 1) % 97;`)],
      copy: () => (x === y ? [] : [use(x), both(`${x} = ${y};`)]),
      set: () => [use(x), both(`${x} = 7;`)],
      local: () => [[`int ${v} = ${y} + 2;`, `let ${v} = ${y} + 2; @;`], both(`${x} = (${x} + ${v}) % 97;`)],
      call: () => [both(`${x} = mix(${x}, ${y});`)],
      flag: () => (x === "p" ? [] : [use("p"), both(`p = ${x};`)]),
      break: () => (loop ? jump(x, "break") : []),
      continue: () => (loop ? jump(x, "continue") : []),
      return: () => [use("a", "b", "c", "p"), ...jump(x, "return")],
      if: () => [test(x), ...inner(y), brace("}")],
      else: () => [test(x), ...inner(y), brace("} else {"), ...inner(z), brace("}")],
      for: () => [
        [`for (int ${v} = 0; ${tested}; ${v}++) {`, `for (let ${v} = 0; @, ${tested}; ${v}++) {`],
        ...inner(y, true),
        brace("}"),
      ],
      while: () => [
        declared,
        [`while (${tested}) {`, `while (@, ${tested}) {`],
        both(`${v}++;`),
        ...inner(y, true),
        brace("}"),
      ],
      do: () => [
        declared,
        brace("do {"),
        both(`${v}++;`),
        ...inner(y, true),
        [`} while (${tested});`, `} while (@, ${tested});`],
      ],
      switch: () => [
        ["switch (a % 3) {", "switch (@, a % 3) {"],
        brace("case 0: {"),
        ...inner(y, false),
        ["break;", "@; break;"],
        brace("} case 1: {"),
        ...inner(z, false),
        brace("} }"),
      ],
    };
    return forms[kind]();
  });
}

function kernelOf(statements) {
  const lines = [
    ["int t = threadIdx.x, a = t, b = 5 * t, c = 3;", "var p; let a = t, b = 5 * t, c = 3; @;"],
    ["bool p = t < 3;", "p = t < 3; @;"],
    ...write(statements, false, { next: 0 }),
    ["out[0] += a + b + c + p;", "@;"],
  ];
  const head = `${MIX}\n__global__ void k(int* out) {`;
  const first = head.split("\n").length + 1;
  const source = [head, ...lines.map(([text]) => text), "}"].join("\n");
  const locals = [...new Set(source.match(/\bv\d+/g))].map((each) => `${each}: seen(() => ${each})`);
  const script = lines.map(([, text], index) =>
    text.replace("@", `steps.push([${first + index}, { t, a, b, c, p, ${locals} }])`),
  );
  const run = new Function("t", "steps", "mix", "seen", script.join("\n"));
  const seen = (read) => {
    try {
      return read();
    } catch {
      return undefined;
    }
  };
  const stepsOf = (thread) => {
    const steps = [];
    run(thread, steps, (x, y) => (x > y ? x - y : y), seen);
    return steps;
  };
  return { source, stepsOf };
}

test("threads and warps run the lines that the source does, with its values", () => {
  const agrees = (statements) => {
    const { source, stepsOf } = kernelOf(statements);
    using out = cuda.zeros("int32", 1);
    using debug = cuda
      .compile(source, { options: ["-w"] })
      .kernel("k")
      .debug({ grid: 1, block: THREADS }, out);
    const inKernel = (steps) => steps.filter((step) => step.function === "k").slice(1);
    const rows = inKernel(debug.warp({ variable: "a" }).rows);
    for (const thread of range(THREADS)) {
      const expected = stepsOf(thread);
      const steps = inKernel(debug.thread({ thread }).steps);
      expect(
        steps.map(({ line, variables: { out: _, ...rest } }) => [line, rest]),
        source,
      ).toEqual(expected);
      const own = rows.flatMap(({ line, lanes }) =>
        lanes[thread] === undefined ? [] : [[line, lanes[thread]]],
      );
      expect(own, source).toEqual(expected.map(([line, { a }]) => [line, a]));
    }
    // All that get to the end have met again.
    expect(rows.filter(({ line }) => line === source.split("\n").length - 1).length).toBeLessThanOrEqual(1);
  };
  fc.assert(
    fc.property(
      fc.array(body, { minLength: 2, maxLength: 3 }).map((each) => each.flat()),
      agrees,
    ),
    fuzzing(6),
  );
});

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildImage } from "../../../kernel/compiler/images/build.ts";
import * as cuda from "../../../kernel/index.ts";
import { session } from "../../../kernel/runtime/session/session.ts";
import { corpus, runCase } from "../../support/corpus.ts";
import { useCuda } from "../../support/cuda.ts";

useCuda();
const notices: string[] = [];
session.hooks.notice = (text) => notices.push(text);

const bytesOf = (arrays) =>
  arrays.map((array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength).toString("hex"));

test("the corpus has at least 60 kernels, and each has a launch", () => {
  const files = corpus();
  for (const { source, cases } of files) expect(cases.length).toBe(source.match(/__global__/g).length);
  expect(files.flatMap(({ cases }) => cases).length).toBeGreaterThanOrEqual(60);
});

describe.each(corpus())("a correct kernel of $file", ({ source, cases }) => {
  let module: cuda.Module;
  beforeAll(() => {
    module = cuda.compile(source, { options: ["--fmad=false"] });
  });
  afterAll(() => module.dispose());

  test("has a checked entry that the assembler takes", () => {
    const { cubin, unchecked } = buildImage(module.kernel(cases[0].name).ptx, { capability: 90 });
    expect(unchecked).toBeUndefined();
    expect(cubin?.length).toBeGreaterThan(0);
  });

  test.each(cases)("gives no fault, and the same bits as unchecked: $name", (each) => {
    const checked = runCase(module, each);
    expect(notices.filter((text) => text.includes("without checks"))).toEqual([]);
    expect(bytesOf(checked)).toEqual(bytesOf(runCase(module, each, { checks: false })));
  });
});

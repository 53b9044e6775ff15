import { tmpdir } from "node:os";
import { afterAll, beforeAll, expect, test } from "vitest";
import { LanguageService } from "../../kernel/language/service.ts";

const service = new LanguageService({ folder: tmpdir(), magics: [] });
beforeAll(() => service.record(`const x = cuda.zeros("float32", [3, 3]), big = cuda.zeros("int64", 3);`));
afterAll(() => service.close());

test.each([
  "x.toArray().map(r => r.reduce((a, b) => a + b) / 3)",
  "x.toArray().reduce((sum, r) => sum + r.reduce((a, b) => a + b, 0), 0).toFixed()",
  "x.toArray().flat().slice(1).filter(v => v > 0).reduceRight((a, b) => Math.max(a, b)).toFixed()",
  "x.toArray().reduce((a, b) => a.map((v, i) => v + b[i])).length",
  "const rows: number[][] = x.toArray(), row: number[] = x.toArray(); rows[0].includes(3) && x.toArray().includes(3)",
  "big.toArray().reduce((a, b) => a + b) + big.sum() + big.at(0) + 1n; big.mean() + x.sum() + cuda.zerosLike(x).max()",
])("%j gets no type warning", async (code) => {
  expect(await service.record(code)).toEqual([]);
});

test.each([
  ["x.toArray().reduce((a, b) => a + b).length", "'length' does not exist"],
  ["x.toArray()[0].re", "'re' does not exist"],
  ["big.sum() + 1", "'bigint'"],
])("%j gets one", async (code, expected) => {
  expect((await service.record(code)).join("\n")).toContain(expected);
});

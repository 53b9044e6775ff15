import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { LABS, testLab } from "./lab-suite.ts";
import { WRONG_ANSWERS, WRONG_PROGRAMS } from "./wrong-answers.ts";

test("every lab has wrong answers to be tried", () => {
  const names = Object.keys({ ...WRONG_ANSWERS, ...WRONG_PROGRAMS }).sort();
  expect(readdirSync(LABS).sort()).toEqual(names.map((name) => `${name}.ipynb`));
});

for (const [name, wrongAnswers] of Object.entries(WRONG_ANSWERS)) testLab(name, wrongAnswers);

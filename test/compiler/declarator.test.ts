import { expect, test } from "vitest";
import { parseDeclarator } from "../../kernel/compiler/source/declarator.ts";
import { tokensOf } from "../../kernel/compiler/source/tokens.ts";
import { parsePrototype } from "../../kernel/cuda/library/prototype.ts";

test.each(["module", "final", "import", "new", "class"])("a parameter may be named %s", (name) => {
  const text = `unsigned f(void* ${name}, int n = 1)`;
  expect(parseDeclarator(tokensOf(text))).toEqual({
    kind: "function",
    name: "f",
    type: "unsigned",
    parameters: [
      { name, declared: "void*" },
      { name: "n", declared: "int" },
    ],
  });
  expect(parsePrototype(text).parameters.map((each) => each.name)).toEqual([name, "n"]);
});

test("only a lone void is an empty list of parameters", () => {
  expect(parsePrototype("int f(void)").parameters).toEqual([]);
  expect(() => parsePrototype("int f(void, int)")).toThrow("cannot be `void`");
});

// Whether `(a) - b` is a cast, and `a < b && c > d` a template, depends on what the names mean. A grammar for all of C++
// has to guess, so expressions have this parser, which asks.
import { type Token, tokensOf } from "../../compiler/index.ts";
import { type CppType, pointerType, typeNamed, VOID } from "../variables/types.ts";
import { ExpressionError } from "./error.ts";

export type Node =
  | { kind: "literal" | "name"; text: string }
  | { kind: "unary"; operator: string; operand: Node }
  | { kind: "binary"; operator: string; left: Node; right: Node }
  | { kind: "conditional"; condition: Node; left: Node; right: Node }
  | { kind: "member"; operand: Node; name: string }
  | { kind: "cast"; type: CppType; operand: Node }
  | { kind: "size"; type: CppType }
  | { kind: "call"; name: string; operands: Node[] };

/** Loosest first. `a@n` is gdb's: the n elements from `a` on. */
const LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "@", "+ -", "* / %"].map((level) =>
  level.split(" "),
);
const UNARY = new Set(["-", "+", "!", "~", "*", "&", "sizeof"]);
const CHANGES = /^(\+\+|--|([-+*/%&|^]|<<|>>)?=)$/;
const QUALIFIER = /^(const|volatile)$/;
const TYPE_WORD = /^(unsigned|signed|long|short|int|char)$/;
const MOST_TOKENS = 500;

const ALIASES = new Map(
  Object.entries({
    unsigned: "unsigned int",
    signed: "int",
    half: "__half",
    half2: "__half2",
    size_t: "unsigned long",
  }),
);
for (const [bits, name] of Object.entries({ 8: "char", 16: "short", 32: "int", 64: "long" }))
  ALIASES.set(`int${bits}_t`, name).set(`uint${bits}_t`, `unsigned ${name}`);

/** What the source adds to the language. */
export interface Vocabulary {
  /** The text that a macro without parameters stands for. */
  macro(name: string): string | undefined;
  type(name: string): CppType | undefined;
}

function expand(text: string, vocabulary: Vocabulary, open: string[], into: Token[]): Token[] {
  for (const token of tokensOf(text)) {
    const body =
      token.kind === "word" && !open.includes(token.text) ? vocabulary.macro(token.text) : undefined;
    if (body === undefined) into.push(token);
    else expand(body, vocabulary, [...open, token.text], into);
    if (into.length > MOST_TOKENS)
      throw new ExpressionError(`The expression has more than ${MOST_TOKENS} tokens`);
  }
  return into;
}

class Parser {
  readonly #tokens: Token[];
  readonly #vocabulary: Vocabulary;
  #at = 0;

  constructor(tokens: Token[], vocabulary: Vocabulary) {
    this.#tokens = tokens;
    this.#vocabulary = vocabulary;
  }

  whole(): Node {
    const node = this.#conditional();
    return this.#next === "" ? node : this.#refuse();
  }

  get #next(): string {
    return this.#tokens[this.#at]?.text ?? "";
  }

  #accept(text: string): boolean {
    const isNext = this.#next === text;
    if (isNext) this.#at++;
    return isNext;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) this.#refuse(`\`${text}\``);
  }

  #refuse(expected?: string): never {
    const next = this.#next;
    if (CHANGES.test(next))
      throw new ExpressionError(
        `An expression cannot change anything, as \`${next}\` would${next === "=" ? ". To compare, write `==`" : ""}`,
      );
    if (next === "") throw new ExpressionError(`The expression ends where ${expected} should come`);
    throw new ExpressionError(
      expected ? `Expected ${expected}, but found \`${next}\`` : `Did not expect \`${next}\``,
    );
  }

  #conditional(): Node {
    const condition = this.#binary(0);
    if (!this.#accept("?")) return condition;
    const left = this.#conditional();
    this.#expect(":");
    return { kind: "conditional", condition, left, right: this.#conditional() };
  }

  #binary(level: number): Node {
    if (level === LEVELS.length) return this.#unary();
    let left = this.#binary(level + 1);
    for (let operator = this.#next; LEVELS[level].includes(operator); operator = this.#next) {
      this.#at++;
      left = { kind: "binary", operator, left, right: this.#binary(level + 1) };
    }
    return left;
  }

  #unary(): Node {
    const operator = this.#next;
    if (UNARY.has(operator)) {
      this.#at++;
      const type = operator === "sizeof" && this.#typeInParentheses();
      return type ? { kind: "size", type } : { kind: "unary", operator, operand: this.#unary() };
    }
    const type = this.#typeInParentheses();
    return type ? { kind: "cast", type, operand: this.#unary() } : this.#postfix(this.#primary());
  }

  /** Reads nothing if there is none. */
  #typeInParentheses(): CppType | undefined {
    const start = this.#at;
    const words: string[] = [];
    if (!this.#accept("(")) return undefined;
    for (; this.#tokens[this.#at]?.kind === "word"; this.#at++)
      if (!QUALIFIER.test(this.#next)) words.push(this.#next);
    const name = words
      .filter((word) => word !== "int" || !words.some((each) => /^(long|short)$/.test(each)))
      .join(" ");
    const isBuiltin = words.length === 1 || words.every((word) => TYPE_WORD.test(word));
    let type =
      name === "void"
        ? VOID
        : isBuiltin
          ? (typeNamed(ALIASES.get(name) ?? name) ?? this.#vocabulary.type(name))
          : undefined;
    while (type && this.#accept("*")) type = pointerType(type);
    if (type && this.#accept(")")) return type;
    this.#at = start;
    return undefined;
  }

  #word(): string {
    return this.#tokens[this.#at]?.kind === "word" ? this.#tokens[this.#at++].text : this.#refuse("a name");
  }

  #primary(): Node {
    const kind = this.#tokens[this.#at]?.kind;
    if (kind === "number" || kind === "literal")
      return { kind: "literal", text: this.#tokens[this.#at++].text };
    if (this.#accept("(")) {
      const inner = this.#conditional();
      this.#expect(")");
      return inner;
    }
    if (kind !== "word") this.#refuse("a value");
    let name = this.#word();
    while (this.#accept("::")) name = this.#word();
    if (!this.#accept("(")) return { kind: "name", text: name };
    const operands: Node[] = [];
    while (!this.#accept(")")) {
      if (operands.length > 0 && !this.#accept(",")) this.#refuse("`)`");
      operands.push(this.#conditional());
    }
    return { kind: "call", name, operands };
  }

  #postfix(operand: Node): Node {
    const target = (pointer: Node): Node => ({ kind: "unary", operator: "*", operand: pointer });
    if (this.#accept(".")) return this.#postfix({ kind: "member", operand, name: this.#word() });
    if (this.#accept("->"))
      return this.#postfix({ kind: "member", operand: target(operand), name: this.#word() });
    if (!this.#accept("[")) return operand;
    const right = this.#conditional();
    this.#expect("]");
    return this.#postfix({ kind: "binary", operator: "[]", left: operand, right });
  }
}

/** Throws `ExpressionError`. */
export function parseExpression(text: string, vocabulary: Vocabulary): Node {
  return new Parser(expand(text, vocabulary, [], []), vocabulary).whole();
}

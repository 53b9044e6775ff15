import type { AddressOperand, NameOperand, Operand } from "./ast.ts";
import { parseConstant, parseOffset, startsConstant } from "./constants.ts";
import type { Scanner } from "./scanner.ts";

/** The element sizes of the arrays declared so far, for operands such as `table[2]`. */
export type ElementSizes = ReadonlyMap<string, number>;

function isName(scanner: Scanner): boolean {
  return scanner.is("word") && !startsConstant(scanner);
}

export function isSign(scanner: Scanner): boolean {
  return scanner.is("symbol", "+") || scanner.is("symbol", "-");
}

/** `name`, `name+offset` or `offset`. */
function parseDisplaced(scanner: Scanner): { name?: string; offset: number } {
  if (!isName(scanner)) return { offset: parseOffset(scanner) };
  const name = scanner.advance();
  return { name, offset: isSign(scanner) ? parseOffset(scanner) : 0 };
}

function parseAddress(scanner: Scanner, sizes: ElementSizes): AddressOperand {
  const { name, offset } = parseDisplaced(scanner);
  const address: AddressOperand = { kind: "address", offset };
  if (name !== undefined) address.base = name;
  if (scanner.accept(",")) address.rest = scanner.bracketed("]", () => parseOperand(scanner, sizes));
  else scanner.expect("]", "to close the address");
  return address;
}

function parseName(scanner: Scanner, sizes: ElementSizes): Operand {
  const name = scanner.advance();
  if (name === "_") return { kind: "sink" };
  const operand: NameOperand = { kind: "name", name };
  if (scanner.is("dotted")) operand.component = scanner.advance();
  else if (isSign(scanner)) operand.offset = parseOffset(scanner);
  else if (scanner.is("symbol", "[")) {
    const bytes = sizes.get(name) ?? scanner.fail(`\`${name}\` is not an array, so it cannot be indexed`);
    scanner.advance();
    const { name: index, offset } = parseDisplaced(scanner);
    operand.element = index === undefined ? { offset, bytes } : { index, offset, bytes };
    scanner.expect("]");
  }
  return operand;
}

function parseNegated(scanner: Scanner, sizes: ElementSizes): Operand {
  const negated = scanner.advance() as "!" | "-";
  if (!isName(scanner)) return parseConstant(scanner, negated);
  const operand = parseName(scanner, sizes);
  if (operand.kind !== "name") scanner.fail("`_` cannot be negated");
  return { ...operand, negated };
}

function parseSingle(scanner: Scanner, sizes: ElementSizes): Operand {
  if (isName(scanner)) return parseName(scanner, sizes);
  if (scanner.accept("[")) return parseAddress(scanner, sizes);
  if (scanner.accept("{")) {
    return { kind: "vector", items: scanner.bracketed("}", () => parseSingle(scanner, sizes)) };
  }
  if (scanner.is("symbol", "!") || scanner.is("symbol", "-")) return parseNegated(scanner, sizes);
  if (!startsConstant(scanner)) scanner.unexpected("an operand");
  return parseConstant(scanner);
}

export function parseOperand(scanner: Scanner, sizes: ElementSizes): Operand {
  const first = parseSingle(scanner, sizes);
  return scanner.accept("|") ? { kind: "pair", first, second: parseSingle(scanner, sizes) } : first;
}

/** In a call, parentheses hold a list and not an expression. */
export function parseCallOperand(scanner: Scanner, sizes: ElementSizes): Operand {
  if (!scanner.accept("(")) return parseSingle(scanner, sizes);
  return { kind: "arguments", items: scanner.bracketed(")", () => parseSingle(scanner, sizes)) };
}

import { type Datum, elementsIn, MOST_ELEMENTS, type ThreadMemory } from "../variables/memory.ts";
import { arrayType, type CppType, numberType, pointerType } from "../variables/types.ts";
import { bytesOf, numberIn } from "../variables/values.ts";
import {
  combine,
  convert,
  FUNCTIONS,
  isComparison,
  isFloat,
  literal,
  type Numeric,
  negate,
  truth,
} from "./arithmetic.ts";
import { ExpressionError } from "./error.ts";
import type { Node } from "./parser.ts";

const [INT, ADDRESS, DISTANCE] = [numberType("int32"), numberType("uint64"), numberType("int64")];

export function datumOf({ type, number }: Numeric): Datum {
  if (typeof number === "bigint") return { type, bytes: bytesOf(number, type.bytes) };
  return {
    type,
    bytes: new Uint8Array((type.bytes === 8 ? Float64Array.of(number) : Float32Array.of(number)).buffer),
  };
}

const pointerAt = (type: CppType, address: bigint): Datum => ({ type, bytes: bytesOf(address, 8) });
const isAddress = ({ type }: Datum): boolean => type.kind === "pointer" || type.kind === "array";

/** Evaluates as C does, but changes nothing. Throws `ExpressionError`. */
export class Evaluator {
  readonly #memory: ThreadMemory;
  readonly #lookUp: (name: string) => Datum;

  constructor(memory: ThreadMemory, lookUp: (name: string) => Datum) {
    this.#memory = memory;
    this.#lookUp = lookUp;
  }

  evaluate(node: Node): Datum {
    switch (node.kind) {
      case "literal":
        return datumOf(literal(node.text));
      case "name":
        return this.#lookUp(node.text);
      case "size":
        return datumOf(convert(node.type.bytes, ADDRESS));
      case "unary":
        return this.#unary(node.operator, node.operand);
      case "binary":
        return this.#binary(node.operator, node.left, node.right);
      case "conditional":
        return this.evaluate(this.holds(node.condition) ? node.left : node.right);
      case "member":
        return this.#member(this.evaluate(node.operand), node.name);
      case "cast":
        return this.#cast(node.type, this.evaluate(node.operand));
      case "call":
        return this.#call(node.name, node.operands);
    }
  }

  holds(node: Node): boolean {
    return Number(this.#scalar(this.evaluate(node)).number) !== 0;
  }

  /** Why something cannot be read. */
  missing(datum: Datum): ExpressionError {
    const { address = 0n, type } = datum;
    const place = this.#memory.describe(address, type);
    const exists = this.#memory.holds(datum) && this.#memory.contentsOf(datum);
    return new ExpressionError(exists ? `${place} has no value yet` : `${place} is out of bounds`, "value");
  }

  #bytes(datum: Datum): Uint8Array {
    const contents = this.#memory.holds(datum) ? this.#memory.contentsOf(datum) : undefined;
    if (!contents || contents.unwritten) throw this.missing(datum);
    return contents.bytes;
  }

  #number(datum: Datum): Numeric {
    const { type } = datum;
    if (type.kind !== "scalar") throw new ExpressionError(`Expected a number, but found ${type.name}`);
    return convert(numberIn(this.#bytes(datum), type.dtype), type);
  }

  #integer(datum: Datum): bigint {
    const { type, number } = this.#number(datum);
    if (isFloat(type)) throw new ExpressionError(`Expected an integer, but found ${type.name}`);
    return number as bigint;
  }

  /** A pointer counts as its address. */
  #scalar(datum: Datum): Numeric {
    return isAddress(datum) ? convert(this.#target(datum).address, ADDRESS) : this.#number(datum);
  }

  /** What a pointer points to, or an array's first element. */
  #target(datum: Datum): { type: CppType; address: bigint } {
    const { type, address } = datum;
    if (type.kind === "array" && address !== undefined) return { type: type.element, address };
    if (!("target" in type))
      throw new ExpressionError(`Expected a pointer or an array, but found ${type.name}`);
    return { type: type.target(), address: numberIn(this.#bytes(datum), "uint64") as bigint };
  }

  #element(pointer: Datum, index: bigint): Datum {
    const { type, address } = this.#target(pointer);
    if (type.bytes === 0)
      throw new ExpressionError(
        `${pointer.type.name} points to nothing of a known size. Cast it, as in (float*)p`,
      );
    return { type, address: BigInt.asUintN(64, address + index * BigInt(type.bytes)) };
  }

  #addressOf({ type, address }: Datum): Datum {
    if (address === undefined) throw new ExpressionError("It has no address, since it is not in memory");
    return pointerAt(pointerType(type), address);
  }

  #unary(operator: string, node: Node): Datum {
    if (operator === "!") return datumOf(truth(!this.holds(node)));
    const operand = this.evaluate(node);
    const operators: Record<string, () => Datum> = {
      "*": () => this.#element(operand, 0n),
      "&": () => this.#addressOf(operand),
      "-": () => datumOf(negate(this.#number(operand))),
      "+": () => datumOf(negate(negate(this.#number(operand)))),
      "~": () => datumOf(combine("^", this.#number(operand), convert(-1, INT))),
      sizeof: () => datumOf(convert(operand.type.bytes, ADDRESS)),
    };
    return operators[operator]();
  }

  #binary(operator: string, first: Node, second: Node): Datum {
    if (operator === "&&") return datumOf(truth(this.holds(first) && this.holds(second)));
    if (operator === "||") return datumOf(truth(this.holds(first) || this.holds(second)));
    const [left, right] = [this.evaluate(first), this.evaluate(second)];
    if (operator === "[]") return this.#element(left, this.#integer(right));
    if (operator === "@") return this.#repeat(left, this.#integer(right));
    if (isComparison(operator)) return datumOf(combine(operator, this.#scalar(left), this.#scalar(right)));
    if (operator === "-" && isAddress(left) && isAddress(right)) {
      const [to, from] = [left, right].map((each) => this.#element(each, 0n));
      return datumOf(
        convert(((to.address as bigint) - (from.address as bigint)) / BigInt(to.type.bytes), DISTANCE),
      );
    }
    const [pointer, offset] = operator === "+" && isAddress(right) ? [right, left] : [left, right];
    if (!isAddress(pointer) || !/^[-+]$/.test(operator))
      return datumOf(combine(operator, this.#number(left), this.#number(right)));
    return this.#addressOf(this.#element(pointer, this.#integer(offset) * (operator === "-" ? -1n : 1n)));
  }

  #repeat(first: Datum, count: bigint): Datum {
    const type = arrayType(first.type, Number(count));
    if (count < 1n || elementsIn(type) > MOST_ELEMENTS)
      throw new ExpressionError(`\`@\` gives from 1 to ${MOST_ELEMENTS} numbers`);
    return { type, address: this.#target(this.#addressOf(first)).address };
  }

  /** As in gdb, `.` also goes through a pointer. */
  #member(operand: Datum, name: string): Datum {
    const whole = operand.type.kind === "pointer" ? this.#target(operand) : operand;
    const { type } = whole;
    const members = type.kind === "struct" ? type.members : [];
    const member = members.find((each) => each.name === name);
    const others = members.length > 0 ? `; it has ${members.map((each) => each.name).join(", ")}` : "";
    if (!member) throw new ExpressionError(`${type.name} has no member \`${name}\`${others}`);
    const datum = this.#memory.member(whole, member);
    if (!datum) throw new ExpressionError(`${name} has no value yet`, "value");
    return datum.type.kind === "reference" ? this.#target(datum) : datum;
  }

  #cast(type: CppType, operand: Datum): Datum {
    const { number, type: from } = this.#scalar(operand);
    if (type.kind === "scalar") return datumOf(convert(number, type));
    if (type.kind !== "pointer" || isFloat(from))
      throw new ExpressionError(`Cannot cast ${operand.type.name} to ${type.name}`);
    return pointerAt(type, number as bigint);
  }

  #call(name: string, operands: Node[]): Datum {
    const compute = [name, name.replace(/^f(?=abs|min|max)|f$/g, "")]
      .map((each) => FUNCTIONS.get(each))
      .find(Boolean);
    if (!compute)
      throw new ExpressionError(
        `An expression cannot call ${name}, only ${[...FUNCTIONS.keys()].join(", ")}`,
      );
    if (operands.length !== compute.length)
      throw new ExpressionError(`${name} takes ${compute.length === 1 ? "one argument" : "two arguments"}`);
    return datumOf(compute(...operands.map((each) => this.#number(this.evaluate(each)))));
  }
}

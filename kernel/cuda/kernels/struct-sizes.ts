import type { PointerType, Signature, ValueType } from "../../compiler/index.ts";
import { session } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import { once } from "../../support/once.ts";
import type { ArrayRegion } from "../memory/dtypes.ts";
import { name, type Subject } from "./refusals.ts";

/** The types of a kernel's parameters as debug information has them, which costs another compilation. */
export type DeclaredTypes = () => ValueType[];

/** Warns of an array of structs that a kernel takes for structs of another size. */
export class StructSizes {
  readonly #signature: Signature;
  readonly #declared: DeclaredTypes;

  constructor(signature: Signature, declared: DeclaredTypes = () => []) {
    this.#signature = signature;
    this.#declared = once(declared);
  }

  /** Whether the array suits the pointer at `offset` in the parameter block. */
  check(region: ArrayRegion, type: PointerType, offset: number, subject: Subject): boolean {
    const { type: given, length } = region.layout;
    if (given.category !== "struct" || type.element !== null || /^(const )?void\b/.test(subject.declared))
      return true;
    const struct = type.struct ?? this.#structAt(offset);
    // With one element, all that matters is that it is large enough.
    if (!struct || struct.bytes === given.bytes || (length <= 1 && struct.bytes < given.bytes)) return true;
    const [theirs, ours] = [struct.bytes, given.bytes].map(formatCount);
    const array = region.resource.name ?? subject.path;
    session.warnings.add({
      fault: {
        kind: "padding",
        kernel: subject.kernel,
        line: 0,
        array,
        thread: [0, 0, 0],
        block: [0, 0, 0],
        count: 1,
      },
      launch: session.launches + 1,
      position: 0,
      headline: `${name(subject)} points to structs of ${theirs} bytes, but got structs of ${ours} bytes`,
      evidence: [
        `The array is ${region.describe()}.`,
        `In the kernel, \`${struct.name}\` is { ${struct.members.join(", ")} }.`,
      ],
      advice: [
        "So the kernel looks for its elements in the wrong places. Give cuda.struct the same members, of the same types, and any padding that C adds.",
      ],
      warning: true,
    });
    return false;
  }

  #structAt(offset: number): PointerType["struct"] {
    const index = this.#signature.parameters.findIndex((parameter) => parameter.offset === offset);
    const type = index < 0 ? undefined : this.#declared()[index];
    return type?.kind === "pointer" ? type.struct : undefined;
  }
}

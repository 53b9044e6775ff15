// What a launch's signature and debug information say of its arrays.
import { Layouts, type Signature, scalar, type ValueType } from "../../compiler/index.ts";
import { BYTE, Layout } from "../../runtime/index.ts";
import type { DebugBuild, ElementType } from "./model.ts";

/** A scalar inside a value, with its name: `out`, `image.pixels`, `rows[1]`. */
export interface Leaf {
  path: string;
  type: ValueType;
}

function leafAt(path: string, type: ValueType, offset: number): Leaf | undefined {
  if (type.kind === "array") {
    const { bytes } = type.element;
    return leafAt(`${path}[${Math.floor(offset / bytes)}]`, type.element, offset % bytes);
  }
  if (type.kind !== "struct") return offset === 0 ? { path, type } : undefined;
  const field = type.fields.findLast((each) => each.offset <= offset);
  return field && leafAt(`${path}.${field.name}`, field.type, offset - field.offset);
}

/** Without the classes that a dtype refers to. */
export function plainType({ name, bytes, members }: ElementType): ElementType {
  if (!members) return { name, bytes };
  const plain = members.map(({ name, offset, type, length }) => ({
    name,
    offset,
    type: plainType(type),
    length,
  }));
  return { name, bytes, members: plain };
}

function layoutOfType(type: ValueType): Layout<ElementType> {
  if (type.kind === "array") {
    const inner = layoutOfType(type.element);
    return new Layout(inner.type, [type.length, ...inner.shape]);
  }
  if (type.kind === "opaque") return new Layout(BYTE, [type.bytes]);
  if (type.kind !== "struct")
    return new Layout({ name: type.kind === "scalar" ? type.dtype : "uint64", bytes: type.bytes }, []);
  // As `module.global()` has it.
  if (type.vector) return new Layout(layoutOfType(type.fields[0].type).type, [type.fields.length]);
  const members = type.fields.map(({ name, offset, type: member }) => {
    const { type: element, shape, length } = layoutOfType(member);
    return { name, offset, type: element, length: shape.length > 0 ? length : undefined };
  });
  return new Layout({ name: type.name, bytes: type.bytes, members }, []);
}

/** The kernels of one compilation share its list of variables. */
const described = new WeakMap<object, { ptx: string; layouts: Layouts }>();

/** A C++ program's kernels come without types, and its memory as bytes. Debug information has both. */
export class LaunchTypes {
  readonly #signature: Signature;
  readonly #debug: DebugBuild | undefined;

  constructor(signature: Signature, debug: DebugBuild | undefined) {
    this.#signature = signature;
    this.#debug = debug;
  }

  /** The name and type that the signature gives the scalar at an offset into the parameters. */
  parameterAt(offset: number): Leaf | undefined {
    const parameter = this.#signature.parameters.findLast((each) => each.offset <= offset);
    const leaf = parameter && leafAt(parameter.name, parameter.type, offset - parameter.offset);
    return leaf && leaf.type.kind !== "opaque" ? leaf : (this.#describedAt(offset) ?? leaf);
  }

  /** What the pointer at an offset into the parameters points to. */
  parameterPointee(offset: number): ValueType | undefined {
    const given = this.parameterAt(offset)?.type;
    const declared = given?.kind === "pointer" && given.element ? scalar(given.element) : undefined;
    // The signature has an `int**` as a pointer to integers, which lead nowhere.
    if (declared && declared.bytes !== 8) return declared;
    const described = this.#pointeeOf(this.#describedAt(offset));
    return described?.kind === "pointer" ? described : (declared ?? described);
  }

  /** What the pointer at an offset into an array of `element` points to. */
  pointeeIn(element: ValueType | undefined, offset: number): ValueType | undefined {
    return element?.bytes ? this.#pointeeOf(leafAt("", element, offset % element.bytes)) : undefined;
  }

  variable(name: string, bytes: number): ValueType | undefined {
    const symbol = this.#debug?.variables.find((variable) => variable.name === name)?.symbol;
    const type = symbol === undefined ? undefined : this.#layouts()?.variable(symbol);
    return type?.bytes === bytes ? type : undefined;
  }

  #layouts(): Layouts | undefined {
    if (!this.#debug) return undefined;
    const { ptx, variables } = this.#debug;
    const known = described.get(variables);
    const layouts = known?.ptx === ptx ? known.layouts : new Layouts(ptx);
    described.set(variables, { ptx, layouts });
    return layouts;
  }

  #describedAt(offset: number): Leaf | undefined {
    const { parameters } = this.#signature;
    const index = parameters.findLastIndex((each) => each.offset <= offset);
    const [layouts, symbol] = [this.#layouts(), this.#debug?.symbol as string];
    const type = layouts?.parametersOf(symbol)[index];
    if (!layouts || type?.bytes !== parameters[index].type.bytes) return undefined;
    const name = layouts.parameterNamesOf(symbol)[index] || parameters[index].name;
    return leafAt(name, type, offset - parameters[index].offset);
  }

  #pointeeOf(leaf: Leaf | undefined): ValueType | undefined {
    return leaf && this.#layouts()?.pointeeOf(leaf.type);
  }
}

/** A module variable's element type and shape, or else its bytes. */
export function layoutOfVariable(type: ValueType | undefined, bytes: number): Layout {
  if (!type) return new Layout(BYTE, [bytes]);
  const layout = layoutOfType(type);
  return layout.shape.length > 0 ? layout : new Layout(layout.type, [1]);
}

/** Memory that was allocated as bytes, as an array of `element`. */
export function typedAs(layout: Layout, element: ValueType | undefined): Layout {
  const { shape, rowBytes, pitch } = layout;
  if (!element?.bytes || rowBytes % element.bytes !== 0) return layout;
  const { type } = layoutOfType(element);
  return new Layout(type, [...shape.slice(0, -1), rowBytes / type.bytes], { rowBytes, pitch });
}

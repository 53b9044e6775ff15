// What a launch's signature and debug information say of its arrays.
import { Layouts, type Signature, scalar, type ValueType } from "../../compiler/index.ts";
import { BYTE, Layout } from "../../runtime/index.ts";
import type { DebugBuild, ElementType } from "./model.ts";

/** Each scalar of the parameters by its offset, with its name: `out`, `image.pixels`, `rows[1]`. */
export function leavesOf({ parameters }: Signature): Map<number, { path: string; type: ValueType }> {
  const leaves = new Map<number, { path: string; type: ValueType }>();
  const visit = (path: string, type: ValueType, offset: number): void => {
    if (type.kind === "struct")
      for (const field of type.fields) visit(`${path}.${field.name}`, field.type, offset + field.offset);
    else if (type.kind === "array")
      for (let index = 0; index < type.length; index++)
        visit(`${path}[${index}]`, type.element, offset + index * type.element.bytes);
    else leaves.set(offset, { path, type });
  };
  for (const { name, type, offset } of parameters) visit(name, type, offset);
  return leaves;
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

/** Memory that was allocated as bytes, as the pointer that the kernel is given sees it. */
export function typedBy(layout: Layout, pointer: ValueType | undefined): Layout {
  if (layout.type !== BYTE || pointer?.kind !== "pointer" || !pointer.element) return layout;
  const type = { name: pointer.element, bytes: scalar(pointer.element).bytes };
  const { shape, rowBytes, pitch } = layout;
  if (rowBytes % type.bytes !== 0) return layout;
  return new Layout(type, [...shape.slice(0, -1), rowBytes / type.bytes], { rowBytes, pitch });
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

/** Gives a module variable's element type and shape, or else takes it for bytes. */
export function variableLayouts(debug: DebugBuild | undefined): (name: string, bytes: number) => Layout {
  let layouts: Layouts | undefined;
  return (name, bytes) => {
    const symbol = debug?.variables.find((variable) => variable.name === name)?.symbol;
    if (debug && symbol) layouts ??= new Layouts(debug.ptx);
    const type = symbol === undefined ? undefined : layouts?.variable(symbol);
    if (type?.bytes !== bytes) return new Layout(BYTE, [bytes]);
    const layout = layoutOfType(type);
    return layout.shape.length > 0 ? layout : new Layout(layout.type, [1]);
  };
}

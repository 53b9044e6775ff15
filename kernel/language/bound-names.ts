import type { Identifier } from "acorn";

/** The field that leads to the names that a node binds. */
const BINDING_FIELDS: Record<string, string> = {
  ExportNamedDeclaration: "declaration",
  VariableDeclaration: "declarations",
  VariableDeclarator: "id",
  FunctionDeclaration: "id",
  ClassDeclaration: "id",
  TSEnumDeclaration: "id",
  ImportDeclaration: "specifiers",
  ImportSpecifier: "local",
  ImportDefaultSpecifier: "local",
  ImportNamespaceSpecifier: "local",
  ArrayPattern: "elements",
  ObjectPattern: "properties",
  Property: "value",
  AssignmentPattern: "left",
  RestElement: "argument",
};

/** The identifiers that statements declare, or that a pattern assigns. */
export function identifiersBoundBy(root: unknown): Identifier[] {
  if (Array.isArray(root)) return root.flatMap(identifiersBoundBy);
  if (!root) return [];
  const { type } = root as { type: string };
  return type === "Identifier"
    ? [root as Identifier]
    : identifiersBoundBy(Reflect.get(root, BINDING_FIELDS[type]));
}

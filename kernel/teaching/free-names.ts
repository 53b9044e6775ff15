// The top-level names that TypeScript code uses, as against its parameters, locals, keys and types.
import { identifiersBoundBy } from "../language/index.ts";
import { type Node, namesBoundBy, nodesIn } from "./syntax.ts";

const NO_VALUES = /^(ImportDeclaration|TSType(Annotation|Parameter|Alias|Reference|Query)|TSInterface)/;

export const isFunction = ({ type }: { type: string }): boolean => type.includes("Function");

function declaredFor(scope: Node): string[] {
  if (!isFunction(scope)) {
    const heads = [scope.init, scope.left].filter((head) => (head as Node)?.type === "VariableDeclaration");
    return namesBoundBy([scope.type === "BlockStatement" && scope.body, scope.param, heads]);
  }
  const vars = [...nodesIn(scope.body)].flatMap(([node]) => (node.kind === "var" ? [node] : []));
  return namesBoundBy([scope.params, scope.id, vars]);
}

export function isOnGlobalThis(node: Node): boolean {
  return node.type === "MemberExpression" && (node.object as Node).name === "globalThis";
}

function isKey(node: Node, parent: Node): boolean {
  if (parent.computed || isOnGlobalThis(parent)) return false;
  return parent.property === node || (parent.key === node && parent.value !== node);
}

/** The identifiers in a statement that stand for top-level names, without those that it declares. */
export function freeIdentifiers(statement: unknown): Node[] {
  const declared = new Set<unknown>(identifiersBoundBy(statement));
  const scopes = new Map<Node, string[]>();
  const hides = (scope: Node, name: string): boolean => {
    if (!scopes.has(scope)) scopes.set(scope, declaredFor(scope));
    return NO_VALUES.test(scope.type) || scopes.get(scope)?.includes(name) === true;
  };
  return [...nodesIn(statement)].flatMap(([node, above]) => {
    if (node.type !== "Identifier" || declared.has(node) || isKey(node, above[0])) return [];
    return above.some((scope) => hides(scope, node.name as string)) ? [] : [node];
  });
}

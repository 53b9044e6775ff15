// Finds a lab's exercises in its syntax, without running it.
import type { Span } from "./solutions.ts";
import { type Node, nameOf, nodesIn, type Statement } from "./syntax.ts";

export interface ExerciseCall extends Span {
  /** Absent if it is computed. */
  id?: string;
  /** Absent if they are computed. */
  points?: number;
  /** Absent if only running the lab would tell. */
  hidden?: boolean;
  /** The statement that does nothing but make this call, if there is one, and whether it can simply be left out. */
  statement?: Node;
  inList: boolean;
}

/** Top-level constants by name, so that options can be followed to where they are written. */
export type Constants = Map<string, Node>;

const TRANSPARENT = /^(TSAsExpression|TSSatisfiesExpression|TSNonNullExpression|ChainExpression)$/;
const AROUND_A_CALL = /^(AwaitExpression|UnaryExpression|ChainExpression)$/;

const isString = ({ value }: Node): boolean => typeof value === "string";

export function noteConstants(statements: Statement[], constants: Constants): void {
  for (const statement of statements) {
    if (statement.type !== "VariableDeclaration" || statement.kind !== "const") continue;
    for (const { id, init } of statement.declarations)
      if (id.type === "Identifier" && init) constants.set(id.name, init as unknown as Node);
  }
}

function resolve(given: unknown, constants: Constants): Node | undefined {
  let node = given as Node | undefined;
  for (const seen = new Set<Node>(); node && !seen.has(node); ) {
    seen.add(node);
    if (TRANSPARENT.test(node.type)) node = node.expression as Node;
    else if (node.type === "Identifier") node = constants.get(node.name as string);
  }
  return node;
}

/** `absent` if the options say nothing of it. */
function hiddenIn(options: unknown, constants: Constants): boolean | "absent" | undefined {
  const object = resolve(options, constants);
  if (object?.type !== "ObjectExpression") return undefined;
  const others = new Map([...constants].filter(([, value]) => resolve(value, constants) !== object));
  for (const property of (object.properties as Node[]).toReversed()) {
    if (property.type === "SpreadElement") {
      const spread = hiddenIn(property.argument, others);
      if (spread !== "absent") return spread;
    } else if (property.computed && !isString(property.key as Node)) {
      return undefined;
    } else if (nameOf(property.key) === "hidden") {
      const value = resolve(property.value, constants);
      return typeof value?.value === "boolean" ? value.value : undefined;
    }
  }
  return "absent";
}

/** `cuda.exercise(…)` under any name for `cuda`, an imported `exercise(…)`, or a constant that holds either. */
function isExerciseCall(node: Node, constants: Constants): boolean {
  if (node.type !== "CallExpression" || (node.arguments as Node[]).length !== 3) return false;
  const callee = resolve(node.callee, constants) ?? (node.callee as Node);
  return nameOf(callee.property ?? callee) === "exercise";
}

export function exercisesIn(root: unknown, constants: Constants = new Map()): ExerciseCall[] {
  return [...nodesIn(root)].flatMap(([node, above]) => {
    if (!isExerciseCall(node, constants)) return [];
    const [id, options] = node.arguments as Node[];
    const depth = above.findIndex(({ type }) => !AROUND_A_CALL.test(type));
    const hidden = hiddenIn(options, constants);
    const properties = (resolve(options, constants)?.properties ?? []) as Node[];
    const points = resolve(properties.find(({ key }) => nameOf(key) === "points")?.value, constants)?.value;
    const holder = above[depth + 1];
    return {
      start: node.start,
      end: node.end,
      id: isString(id) ? nameOf(id) : undefined,
      points: typeof points === "number" ? points : undefined,
      hidden: hidden === "absent" ? false : hidden,
      statement: above[depth].type === "ExpressionStatement" ? above[depth] : undefined,
      inList: holder === undefined || holder.type === "BlockStatement",
    };
  });
}

/** Where the code says `hidden: true` beside `points`, whatever it then does with that. */
export function hiddenOptionsIn(root: unknown): Node[] {
  return [...nodesIn(root)].flatMap(([node, [object]]) => {
    if (node.type !== "Property" || nameOf(node.key) !== "hidden" || (node.value as Node).value !== true)
      return [];
    return (object.properties as Node[]).some(({ key }) => nameOf(key) === "points") ? [node] : [];
  });
}

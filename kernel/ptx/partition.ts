import type { ModuleItem, PtxFunction, PtxModule, SourceLocation, Variable } from "./ast.ts";
import { callParts, instructionsIn, namesIn, statementsIn, symbolsIn } from "./instructions.ts";
import { parsePtx } from "./parser.ts";
import { printPtx } from "./printer.ts";

/** A whole module that holds some of another's kernels. Names are PTX symbols. */
export interface PtxPart {
  ptx: string;
  kernels: string[];
  /** Those that hold state. No other part has them. */
  variables: string[];
}

/** The compiler's own data, which nothing writes: strings, tables of the math library and initial values. */
const READ_ONLY = /^(\$str|__unnamed_|__cudart_|__const[_$]|__T\d|__(PRETTY_)?FUNCTION__|__func__)/;

export function isCompilersOwn(symbol: string): boolean {
  return READ_ONLY.test(symbol);
}

/** A function's address means nothing in another module, so whatever makes or calls one refers to this. */
const FUNCTION_POINTERS = "(function pointers)";

/** A name of the module, with its declarations and its definition. */
interface ModuleSymbol {
  items: Exclude<ModuleItem, { kind: "pragma" | "section" }>[];
  references: Set<ModuleSymbol>;
  /** Whether there must be only one of it. The others are copied. */
  unique: boolean;
}

/**
 * Splits a module into the smallest ones that behave as it does, so that each can be assembled when it is
 * first needed. They keep line information, but no other debug data.
 */
export function partitionPtx(ptx: string): PtxPart[] {
  const module = parsePtx(ptx);
  const groups = groupsOf(symbolsOf(module)).map((group) => [...group].flatMap(({ items }) => items));
  const withKernels = groups.filter((items) => items.some(isKernel));
  const unreached = groups.filter((items) => !items.some(isKernel)).flat();
  const strings = debugStrings(module);
  return [...withKernels, ...(unreached.some(holdsState) ? [unreached] : [])].map((items) =>
    partOf(module, new Set(items), strings),
  );
}

function isKernel(item: ModuleItem): item is PtxFunction {
  return item.kind === "function" && item.entry && item.body !== undefined;
}

function holdsState(item: ModuleItem): item is Variable {
  if (item.kind !== "variable" || item.linkage === "extern") return false;
  return ["global", "const", "tex"].includes(item.space) && !(item.initializer && READ_ONLY.test(item.name));
}

function ownVariables(item: ModuleItem): Variable[] {
  const body = item.kind === "function" ? item.body : undefined;
  return statementsIn(body ?? []).filter((statement) => statement.kind === "variable");
}

function symbolsOf(module: PtxModule): ModuleSymbol[] {
  const pointers: ModuleSymbol = { items: [], references: new Set(), unique: true };
  const symbols = new Map([[FUNCTION_POINTERS, pointers]]);
  for (const item of module.items) {
    if (item.kind === "pragma" || item.kind === "section") continue;
    const symbol = symbols.get(item.name) ?? { items: [], references: new Set(), unique: false };
    symbol.items.push(item);
    symbol.unique ||= isKernel(item) || [item, ...ownVariables(item)].some(holdsState);
    symbols.set(item.name, symbol);
  }
  const isFunction = (symbol?: ModuleSymbol): boolean => symbol?.items[0].kind === "function";
  for (const { items, references } of symbols.values()) {
    const call = (name: string): void => {
      const callee = symbols.get(name);
      references.add(callee && isFunction(callee) ? callee : pointers);
    };
    const mention = (name: string): void => {
      const symbol = symbols.get(name);
      if (symbol) references.add(symbol);
      if (isFunction(symbol)) references.add(pointers);
    };
    for (const item of items) visitNames(item, call, mention);
  }
  return [...symbols.values()];
}

function visitNames(item: ModuleItem, call: (name: string) => void, mention: (name: string) => void): void {
  if (item.kind === "alias") call(item.target);
  if (item.kind === "variable") symbolsIn(item.initializer).forEach(mention);
  if (item.kind !== "function") return;
  for (const statement of statementsIn(item.body ?? [])) {
    if (statement.kind === "variable") visitNames(statement, call, mention);
    if (statement.kind === "calltargets") statement.targets.forEach(mention);
    if (statement.kind !== "instruction") continue;
    const callee = statement.opcode === "call" ? callParts(statement).callee : undefined;
    for (const name of statement.operands.flatMap(namesIn)) (name === callee ? call : mention)(name);
  }
}

/** What each unique symbol reaches, with those sets merged that have a unique symbol in common. */
function groupsOf(symbols: readonly ModuleSymbol[]): Set<ModuleSymbol>[] {
  const groupOf = new Map<ModuleSymbol, Set<ModuleSymbol>>();
  const roots = symbols.filter(({ unique }) => unique);
  for (const root of roots) {
    if (groupOf.has(root)) continue;
    // The set grows while it is walked.
    const group = new Set([root]);
    const merged = new Set<Set<ModuleSymbol> | undefined>();
    for (const symbol of group) {
      const earlier = groupOf.get(symbol);
      if (!merged.has(earlier)) for (const member of earlier ?? symbol.references) group.add(member);
      if (earlier) merged.add(earlier);
      if (symbol.unique) groupOf.set(symbol, group);
    }
  }
  return [...new Set(roots.flatMap((root) => groupOf.get(root) ?? []))];
}

/** The names of inlined functions, which `.loc` refers to, by label. They are most of a templated library's PTX. */
function debugStrings({ items }: PtxModule): Map<string, string> {
  const sections = items.flatMap((item) =>
    item.kind === "section" && item.name === "debug_str" ? item.text : [],
  );
  const strings = sections.join("\n").split(/^(?=[ \t]*[\w$]+:)/m);
  return new Map(strings.map((text) => [/^\s*([\w$]+):/.exec(text)?.[1] ?? "", text]));
}

function locationsIn(items: readonly ModuleItem[]): SourceLocation[] {
  const instructions = items.flatMap((item) =>
    item.kind === "function" ? instructionsIn(item.body ?? []) : [],
  );
  const locations = new Set(instructions.flatMap(({ location }) => location ?? []));
  for (const { inlinedAt } of locations) if (inlinedAt) locations.add(inlinedAt);
  return [...locations];
}

function partOf(module: PtxModule, members: ReadonlySet<ModuleItem>, strings: Map<string, string>): PtxPart {
  const items = module.items.filter((item) => members.has(item) || item.kind === "pragma");
  const labels = new Set(locationsIn(items).flatMap(({ functionName }) => functionName?.split("+")[0] ?? []));
  // A name can also be given as an offset into the section, which then has to stay whole.
  const kept = labels.has(".debug_str")
    ? [...strings.values()]
    : [...labels].map((label) => strings.get(label));
  if (kept.length > 0) items.push({ kind: "section", name: "debug_str", text: `\n${kept.join("\n")}\n` });
  return {
    ptx: printPtx({ ...module, target: module.target.filter((name) => name !== "debug"), items }),
    kernels: items.filter(isKernel).map(({ name }) => name),
    variables: items.filter(holdsState).map(({ name }) => name),
  };
}

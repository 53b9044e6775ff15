import { AT, type DebugEntry, nameOf, numberOf, SHARED_TYPE_PREFIX, TAG } from "../../compiler/index.ts";
import { inputsOf } from "../../ptx/index.ts";
import { sourceName } from "../../runtime/index.ts";
import type { TracedFunction } from "../../simulator/index.ts";
import { type DebugInfo, functionName } from "./debug-info.ts";
import { type Location, littleEndian, locationOf } from "./locations.ts";
import type { CppType } from "./types.ts";

/** A part of a function's code: the places after `start` and before `end`. */
export interface Extent {
  start: number;
  end: number;
}

export interface SourceVariable {
  name: string;
  type: CppType;
  /** Where it is declared; 0 for a parameter, or for what is declared outside the function. */
  line: number;
  /** Its place for all its life, unless it moves among registers. */
  home?: Exclude<Location, { kind: "register" }>;
  /** Otherwise, where it is in each part of the code. */
  ranges: (Extent & { location: Location | undefined })[];
}

/** A function's body, a block of statements, or the body of a call that was inlined. */
export interface Scope extends Extent {
  parent: Scope | undefined;
  depth: number;
  children: Scope[];
  variables: SourceVariable[];
  /** Of a body: its function, and where that was called if it is inlined. */
  body?: { function: string; isUsers: boolean; callFile: number; callLine: number };
}

/** The compiler's own variables, such as a range-based `for` has. */
const TEMPORARY = /^__(T|range|begin|end)\d*$/;

/** The innermost scope around a place in the code. */
export function scopeAt(scope: Scope, index: number): Scope {
  const inner = scope.children.findLast(({ start, end }) => start < index && index < end);
  return inner ? scopeAt(inner, index) : scope;
}

/** A scope and those around it, innermost first, up to the body of its function. */
export function enclosing(scope: Scope): Scope[] {
  return scope.body || !scope.parent ? [scope] : [scope, ...enclosing(scope.parent)];
}

export function allScopes(scope: Scope): Scope[] {
  return [scope, ...scope.children.flatMap(allScopes)];
}

/** The scopes of one function. Without debug information it has one, with no variables. */
export function readScopes(info: DebugInfo, { name, code, labels }: TracedFunction): Scope {
  const whole = { start: -1, end: code.length };
  const extentOf = (start: unknown, end: unknown): Extent => ({
    start: labels.get(String(start)) ?? code.length,
    end: labels.get(String(end)) ?? code.length,
  });
  const symbolsWithin = ({ start, end }: Extent): string[] => [
    ...new Set(
      code.slice(start + 1, end).flatMap((each) => (each.kind === "instruction" ? inputsOf(each) : [])),
    ),
  ];

  function locate(entry: DebugEntry): Pick<SourceVariable, "home" | "ranges"> {
    const constant = entry.attributes.get(AT.value) ?? info.originOf(entry).attributes.get(AT.value);
    if (constant !== undefined) {
      const bits = typeof constant === "object" ? littleEndian(constant.bytes) : BigInt(constant);
      return { home: { kind: "constant", bits }, ranges: [] };
    }
    const attribute = entry.attributes.get(AT.location);
    const listed = typeof attribute === "string" ? info.locationList(attribute) : [];
    const ranges =
      typeof attribute === "object"
        ? [{ ...whole, location: locationOf(attribute) }]
        : listed.map(({ start, end, expression }) => ({
            ...extentOf(start, end),
            location: locationOf(expression),
          }));
    const first = ranges[0]?.location;
    const stays = first?.kind === "memory" || (first?.kind === "constant" && ranges.length === 1);
    return stays ? { home: first, ranges: [] } : { ranges };
  }

  function variablesOf(entry: DebugEntry, scope: Extent): SourceVariable[] {
    const origin = info.originOf(entry);
    const [declared, type] = [nameOf(origin), info.types.of(origin)];
    const line = entry.tag === TAG.parameter ? 0 : numberOf(origin, AT.line);
    if (!declared.startsWith(SHARED_TYPE_PREFIX) || type.kind !== "pointer")
      return declared && !TEMPORARY.test(declared)
        ? [{ name: declared.replace(/^.*::/, ""), type, line, ...locate(entry) }]
        : [];
    const name = declared.slice(SHARED_TYPE_PREFIX.length).replace(/^\d+/, "");
    const symbol = symbolsWithin(scope).find((each) => sourceName(each) === name);
    if (!symbol) return [];
    info.statics.set(symbol, { name, symbol, type: type.target() });
    return [{ name, type: type.target(), line, home: { kind: "memory", symbol, offset: 0 }, ranges: [] }];
  }

  /** Puts first, where all else hides them, the variables from outside that a body uses. */
  function addStatics(scope: Scope): void {
    const own = allScopes(scope).flatMap(({ variables }) =>
      variables.map(({ home }) => home?.kind === "memory" && home.symbol),
    );
    const used = symbolsWithin(scope).flatMap((symbol) =>
      own.includes(symbol) ? [] : (info.statics.get(symbol) ?? []),
    );
    scope.variables.unshift(
      ...used.map(({ name, type, symbol }) => ({
        name,
        type,
        line: 0,
        home: { kind: "memory", symbol, offset: 0 } as const,
        ranges: [],
      })),
    );
  }

  function bodyOf(entry: DebugEntry): Scope["body"] {
    const origin = info.originOf(entry);
    return {
      function: functionName(String(origin.attributes.get(AT.linkageName) ?? nameOf(origin))),
      isUsers: info.isUsers(numberOf(origin, AT.file)),
      callFile: numberOf(entry, AT.callFile),
      callLine: numberOf(entry, AT.callLine),
    };
  }

  function read(entry: DebugEntry, parent: Scope | undefined, inUsers: boolean): Scope {
    const extent = parent ? extentOf(entry.attributes.get(AT.start), entry.attributes.get(AT.end)) : whole;
    const body = entry.tag === TAG.block ? undefined : bodyOf(entry);
    const isUsers = body?.isUsers ?? inUsers;
    const scope: Scope = {
      ...extent,
      parent,
      depth: (parent?.depth ?? -1) + 1,
      children: [],
      variables: [],
      body,
    };
    for (const child of entry.children) {
      if (child.tag === TAG.block || child.tag === TAG.inlinedCall)
        scope.children.push(read(child, scope, isUsers));
      else if (isUsers && (child.tag === TAG.variable || child.tag === TAG.parameter))
        scope.variables.push(...variablesOf(child, extent));
    }
    scope.variables.sort((a, b) => a.line - b.line);
    if (body?.isUsers) addStatics(scope);
    return scope;
  }

  const entry = info.functionAt(labels.keys());
  if (entry) return read(entry, undefined, false);
  const body = { function: functionName(name), isUsers: true, callFile: 0, callLine: 0 };
  return { ...whole, parent: undefined, depth: 0, children: [], variables: [], body };
}

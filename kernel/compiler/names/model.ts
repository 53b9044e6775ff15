import type { Token } from "../source/tokens.ts";

/** A name that C++ source declares. Each overload is one. */
export interface CppName {
  name: string;
  kind: "function" | "variable" | "enumerator" | "type" | "macro" | "namespace" | "keyword";
  /** As it is shown: without its body, and without the macros that only a header needs. */
  declaration: string;
  /** The first sentence or so of its comment. */
  doc?: string;
  /** The name of the type that it has, returns or stands for, without pointers and qualifiers. */
  type?: string;
  /** What a variable is set to, or a macro without parameters stands for. */
  value?: Token[];
  /** For a function: what tells it from its overloads. */
  parameterTypes?: string;
  /** For a class. */
  members?: CppName[];
  bases?: string[];
  isTemplate?: boolean;
  /** The innermost namespace or scoped enum that it is in. */
  scope?: string;
  /** For a variable: where its name stands. */
  offset?: number;
  /** For a parameter, a local or a member: the offsets between which it needs no qualifier. */
  extent?: { start: number; end: number };
}

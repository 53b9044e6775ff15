import { allVariables } from "../../cells/variables.ts";

const KEYWORDS = new Set(
  `arguments await break case catch class const continue debugger default delete do else enum eval export extends
  false finally for function if implements import in instanceof interface let new null package private protected
  public return static super switch this throw true try typeof var void while with yield`.split(/\s+/),
);

export function isKeyword(name: string): boolean {
  return KEYWORDS.has(name);
}

/** Whether a cell can have a variable of this name, without hiding one of JavaScript's, Node's or Warpbook's. */
export function isVariableName(name: string): boolean {
  const isFree = !Object.hasOwn(globalThis, name) || allVariables().some(({ key }) => key === name);
  return /^[A-Za-z_$][\w$]*$/.test(name) && !isKeyword(name) && isFree;
}

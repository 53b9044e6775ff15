// What a lab asks for, whatever the submission: which cells are answers, and what each check depends on.
import { hasTag } from "../client/index.ts";
import { globalKey } from "../language/index.ts";
import { type Fragment, reachedFrom, usesOf } from "./fragments.ts";
import { hasAnswer, type Lab, type LabCell } from "./lab.ts";
import { isRunnable } from "./pairing.ts";
import { contains, overlaps } from "./solutions.ts";
import { isConstant, namesAssignedIn, namesBoundBy } from "./syntax.ts";

/** The exercises of one cell, and of the hidden cells after it that test the same answers. */
export interface Check {
  cells: LabCell[];
  /** The names that they reach. */
  uses: Set<string>;
}

export interface Outline {
  lab: Lab;
  answers: Set<LabCell>;
  /** The names that the answers define. */
  asked: string[];
  checks: Check[];
  /** The names that the lab's own code uses. */
  used: Set<string>;
  /** The names on which a verdict depends. Where the lab has given one, a student's definition is not used. */
  judged: Set<string>;
  /** The variables that are put back after the student's code. */
  restored: string[];
}

export const isBuiltIn = (name: string): boolean => globalKey(name) !== name;

export function isHidden({ cell, exercises }: LabCell): boolean {
  return hasTag(cell, "hidden") || (exercises.length > 0 && exercises.every(({ hidden }) => hidden));
}

/** In a lab that does not show which cells are answers, all are, but those that are only there for exercises. */
function answersAmong(cells: LabCell[]): LabCell[] {
  if (cells.some(hasAnswer)) return cells.filter(hasAnswer);
  return cells.filter(
    ({ exercises, names }) =>
      exercises.length === 0 || (names.length > 0 && exercises.some(({ hidden }) => !hidden)),
  );
}

function callsIn({ fragments, exercises }: LabCell): Fragment[] {
  return fragments.filter((fragment) => exercises.some((call) => contains(fragment, call)));
}

function givenIn(cell: LabCell, isAnswer: boolean): Fragment[] {
  const { fragments, solutions } = cell;
  if (!isAnswer) return fragments;
  const isOutside = (fragment: Fragment): boolean =>
    solutions.length > 0 && !solutions.some((solution) => overlaps(solution, fragment));
  return [...new Set([...callsIn(cell), ...fragments.filter(isOutside)])];
}

function checksAmong(cells: LabCell[], given: Fragment[], asked: string[]): Check[] {
  // An exercise may also be started through a function of the lab's.
  const starters = cells
    .flatMap(callsIn)
    .flatMap(({ kind, defines }) => (kind === "definition" ? defines : []));
  const checks: Check[] = [];
  for (const cell of cells) {
    const indirect = cell.fragments.filter(({ usesNow }) => usesNow.some((name) => starters.includes(name)));
    const calls = [...callsIn(cell), ...indirect];
    if (calls.length === 0) continue;
    const uses = reachedFrom(calls.flatMap(usesOf), given);
    const shown = checks.findLast((check) => asked.some((name) => uses.has(name) && check.uses.has(name)));
    if (shown && isHidden(cell)) {
      shown.cells.push(cell);
      shown.uses = new Set([...shown.uses, ...uses]);
    } else {
      checks.push({ cells: [cell], uses });
    }
  }
  return checks;
}

/** What the checks reach, and what the lab's statements use as they work on that. */
function judgedNames(checks: Check[], given: Fragment[]): Set<string> {
  const direct = new Set(checks.flatMap(({ uses }) => [...uses]));
  const data = given.flatMap(({ kind, defines }) => (kind === "data" ? defines : []));
  const prepares = ({ usesNow }: Fragment): boolean =>
    usesNow.some((name) => direct.has(name) && data.includes(name));
  return reachedFrom([...direct, ...given.filter(prepares).flatMap(usesOf)], given);
}

export function outlineOf(lab: Lab): Outline {
  const cells = lab.cells.filter(isRunnable);
  const answers = new Set(answersAmong(cells));
  const given = cells.flatMap((cell) => givenIn(cell, answers.has(cell)));
  const asked = [...answers].flatMap(({ names }) => names);
  const checks = checksAmong(cells, given, asked);
  const used = new Set(given.flatMap(usesOf));
  const judged = judgedNames(checks, given);
  const changing = cells.flatMap((cell) => {
    const { statements } = cell.syntax;
    return answers.has(cell)
      ? [...cell.names, ...namesAssignedIn(statements)]
      : namesBoundBy(statements.filter((statement) => !isConstant(statement)));
  });
  const constants = given.flatMap(({ defines }) => defines).filter((name) => judged.has(name));
  const restored = [...constants, ...[...used].filter(isBuiltIn)].filter((name) => !changing.includes(name));
  return { lab, answers, asked, checks, used, judged, restored };
}

import { release } from "../../ledger/index.ts";
import { type Scope, session } from "../../runtime/index.ts";
import { isPromiseLike, requireFunction } from "../../support/validate.ts";
import { resourcesIn } from "./walk.ts";

const EVERYTHING = { depth: Number.POSITIVE_INFINITY, patience: Number.POSITIVE_INFINITY };

function finish<Result>(closing: Scope, result: Result): Result {
  const returned = closing.resources.length > 0 ? [...resourcesIn([["", result]], EVERYTHING)] : [];
  release(session.scopes.close(closing, new Set(returned.map(({ resource }) => resource))), "scope");
  return result;
}

function fail(closing: Scope, error: unknown): never {
  try {
    finish(closing, undefined);
  } catch {
    // What went wrong first matters more than a release that failed because of it.
  }
  throw error;
}

/**
 * Runs `fn`, async or not, and then releases what it made and did not return. What it returns may be
 * inside arrays, objects, maps and sets; a returned view or texture keeps its memory.
 */
export function scope<Result>(fn: () => Result): Result {
  requireFunction(fn, "scope");
  const { scopes } = session;
  const opened = scopes.open();
  let result: Result;
  try {
    result = fn();
  } catch (error) {
    scopes.current = opened.parent;
    fail(opened, error);
  }
  scopes.current = opened.parent;
  if (!isPromiseLike(result)) return finish(opened, result);
  return Promise.resolve(result).then(
    (value) => finish(opened, value),
    (error) => fail(opened, error),
  ) as Result;
}

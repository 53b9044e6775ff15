import { setLastError } from "../../notebook/index.ts";
import { metadataSymbol } from "../../support/mime.ts";
import { failureOf, isError, showPicture } from "../errors/failure.ts";
import { publishBundle } from "../output/publish.ts";
import { type CellMagic, UsageError, unquoted } from "./magic.ts";

/** The cell did not throw what `%%expect` named. */
class ExpectationError extends Error {
  override name = "ExpectationError";
}

/** An error's own name, and those of the classes that it belongs to. */
function classNames(error: Error): string[] {
  const names = [error.name];
  for (let kind = Object.getPrototypeOf(error); kind; kind = Object.getPrototypeOf(kind)) {
    names.push(kind.constructor?.name);
  }
  return names;
}

function searchedTexts(error: Error): string[] {
  const { code, faults } = error as { code?: unknown; faults?: unknown };
  const kinds = Array.isArray(faults) ? faults.map((fault) => fault?.kind) : [];
  return [code, ...kinds, error.message].filter((text) => text !== undefined).map(String);
}

export const expectMagic: CellMagic = async ({ args, cell, runBody }) => {
  const [, name, rest] = /^(?:cuda\.)?([\w$]+)(?:\s+(.*))?$/.exec(args) ?? [];
  if (!name)
    throw new UsageError("%%expect needs the name of an error class, as in %%expect KernelFault race.");
  const text = unquoted(rest ?? "");
  const wanted = text === "" ? name : `${name} with "${text}"`;

  setLastError(undefined);
  const outcome = await runBody().catch((thrown: unknown) => ({ thrown }));
  if (!outcome) throw new ExpectationError(`Expected ${wanted}, but the cell threw nothing.`);
  const { thrown } = outcome;
  const { ename, evalue, traceback } = failureOf(thrown);
  cell.threw = true;
  setLastError(thrown);
  showPicture(thrown);
  const isNamed = isError(thrown) && classNames(thrown).includes(name);
  if (!isNamed || !searchedTexts(thrown).some((each) => each.includes(text))) {
    const got = isNamed ? "its code, fault kinds and message lack that text" : `the cell threw ${ename}`;
    throw new ExpectationError(`Expected ${wanted}, but ${got}.`, { cause: thrown });
  }
  const metadata = { warpbook: { expected: { ename, evalue } } };
  publishBundle("display_data", { "text/plain": traceback.join("\n"), [metadataSymbol]: metadata });
};

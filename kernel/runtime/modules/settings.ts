// Running a `%%cuda` cell again makes a new module, whose variables have their initial values again.
import type { Signature, Variable } from "../../compiler/index.ts";
import { inPlace, type Place } from "../../ledger/index.ts";
import { parsePtx, useOfVariable } from "../../ptx/index.ts";
import type { Explanation } from "../checks/explanation.ts";
import type { Region } from "../memory/region.ts";
import { faultOf } from "../order/words.ts";
import { LoadedModule } from "./loaded-module.ts";
import type { ObjectCode } from "./object-code.ts";

/** Notes that the host is setting a region, which may be a module's variable. */
export function noteSetting({ resource, symbol }: Region): void {
  if (symbol === undefined || !(resource instanceof LoadedModule)) return;
  resource.settings.set(symbol, { place: resource.ledger.here(), lost: false });
}

/** `code` takes the place of `earlier` in a notebook, and does not have what was set there. */
export function supersede(earlier: ObjectCode, code: ObjectCode): void {
  const { ptx, variables } = earlier.compilation;
  const instructions = (text: string): string => text.replace(/^\s*\.(loc|file)\b.*\n/gm, "");
  if (variables.length > 0 || instructions(ptx) !== instructions(code.compilation.ptx))
    for (const module of earlier.loaded) module.replacedIn = code.cell;
  for (const [name, { place }] of earlier.settings)
    if (code.compilation.variables.some((each) => each.name === name))
      code.settings.set(name, { place, lost: true });
}

/** Why a variable does not have the value that the user gave it, if it does not. */
function lossOf(variable: Variable, code: ObjectCode): string | undefined {
  const home = code.homeOf(variable);
  const { name } = variable;
  const own = home.settings.get(name);
  if (own)
    return own.lost
      ? `It was set${inPlace(own.place)}. Since then cell ${home.cell} has compiled its module anew.`
      : undefined;
  const label = home.origin?.label;
  const inBase = home.base?.lineage
    .map(({ settings }) => settings.get(name))
    .findLast((one) => one && !one.lost);
  if (!inBase || !label) return undefined;
  return `It was set${inPlace(inBase.place)}. But with ${label} it has another size, type or initial value, so it is another variable.`;
}

/** Explains each variable that a kernel is about to read, and that lacks the value which the user gave it. */
export function explainLostSettings(
  code: ObjectCode,
  { name, symbol }: Signature,
  here: Place,
): Explanation[] {
  const lost = code.compilation.variables.filter((variable) => lossOf(variable, code));
  if (lost.length === 0) return [];
  const ptx = parsePtx(code.compilation.ptx);
  return lost.flatMap((variable: Variable) => {
    const { reads, mayWrite } = useOfVariable(ptx, symbol, variable.symbol);
    const { settings } = code.homeOf(variable);
    const place = settings.get(variable.name)?.place;
    // A kernel may be what sets it now.
    if (mayWrite && variable.space === "global") {
      settings.delete(variable.name);
      return [];
    }
    if (!reads) return [];
    const again = place?.cell ? `Run cell ${place.cell} again, or set` : "Set";
    const kernel = place ? name : `${name}.with(…)`;
    return {
      fault: faultOf("stale", name, here.line, { access: "read", array: variable.name }),
      launch: 0,
      position: 0,
      warning: true,
      headline: `${name}, launched${inPlace(here)}, reads \`${variable.name}\`, which has ${place ? "gone back to " : ""}its initial value`,
      evidence: [lossOf(variable, code) as string],
      advice: [`${again} it through ${kernel}.module.global("${variable.name}").`],
    };
  });
}

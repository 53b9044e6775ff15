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
  for (const [name, { place }] of earlier.settings)
    if (code.compilation.variables.some((each) => each.name === name))
      code.settings.set(name, { place, lost: true });
}

/** Explains each variable that a kernel is about to read, and that has not been set since it was reset. */
export function explainLostSettings(
  code: ObjectCode,
  { name, symbol }: Signature,
  here: Place,
): Explanation[] {
  const { settings, compilation, cell } = code.base ?? code;
  const lost = compilation.variables.filter((variable) => settings.get(variable.name)?.lost);
  if (lost.length === 0) return [];
  const ptx = parsePtx(code.compilation.ptx);
  return lost.flatMap((variable: Variable) => {
    const { reads, mayWrite } = useOfVariable(ptx, symbol, variable.symbol);
    const { place } = settings.get(variable.name) as { place: Place };
    // A kernel may be what sets it now.
    if (mayWrite && variable.space === "global") settings.delete(variable.name);
    if (!reads || !settings.has(variable.name)) return [];
    const again = place.cell > 0 ? `Run cell ${place.cell} again, or set` : "Set";
    return {
      fault: faultOf("stale", name, here.line, { access: "read", array: variable.name }),
      launch: 0,
      position: 0,
      warning: true,
      headline: `${name}, launched${inPlace(here)}, reads \`${variable.name}\`, which has gone back to its initial value`,
      evidence: [`It was set${inPlace(place)}. Since then cell ${cell} has compiled its module anew.`],
      advice: [`${again} it through ${name}.module.global("${variable.name}").`],
    };
  });
}

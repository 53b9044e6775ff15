import { isDeepStrictEqual } from "node:util";
import { type Source, variableTypes } from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { parsePtx } from "../../ptx/index.ts";
import { compileCode } from "./compile.ts";
import type { ObjectCode, Origin } from "./object-code.ts";
import { targetOf } from "./target.ts";

/** The type and the initial value of each variable, by name. */
function declarationsIn({ compilation, origin }: ObjectCode, device: DeviceFacts): Map<string, unknown> {
  const { ptx, variables } = compilation;
  const symbols = variables.map(({ symbol }) => symbol);
  const types = variableTypes(origin?.source as Source, targetOf(device), symbols);
  const initializers = new Map(
    parsePtx(ptx).items.flatMap((item) => (item.kind === "variable" ? [[item.name, item.initializer]] : [])),
  );
  // Only some types have been through the cache's JSON.
  return new Map(
    variables.map(({ name, symbol }) => [name, [JSON.stringify(types[symbol]), initializers.get(symbol)]]),
  );
}

/**
 * `base`'s source with other values for its macros. It shares the variables that those leave as they were. One whose
 * type, size or initial value they change is its own.
 */
export function compileVariant(base: ObjectCode, device: DeviceFacts, origin: Origin): ObjectCode {
  const code = compileCode(device, origin, base);
  const alike = code.compilation.variables.filter((variable) => code.homeOf(variable) !== code);
  if (alike.length === 0) return code;
  const [before, now] = [base, code].map((each) => declarationsIn(each, device));
  for (const { name, holdsAddresses } of alike)
    if (holdsAddresses || !isDeepStrictEqual(before.get(name), now.get(name))) code.unshared.add(name);
  return code;
}

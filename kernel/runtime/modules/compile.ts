import { isDeepStrictEqual } from "node:util";
import {
  type Compilation,
  compileSource,
  compileSpecialization,
  imageOf,
  type Target,
} from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { ObjectCode, type Origin } from "./object-code.ts";
import { targetOf } from "./target.ts";

/**
 * Compiles and assembles for `device`, so that every error comes now. A device of another kind gets
 * its own compilation when the code first runs there.
 */
export function compileCode(device: DeviceFacts, origin: Origin, base?: ObjectCode): ObjectCode {
  const { source, expression } = origin;
  const compile = (target: Target): Compilation =>
    expression === undefined
      ? compileSource(source, target)
      : compileSpecialization(source, target, expression);
  const first = targetOf(device);
  const compilation = compile(first);
  const code = new ObjectCode(
    compilation,
    (other) => {
      const target = targetOf(other);
      return imageOf(isDeepStrictEqual(target, first) ? compilation : compile(target), source, target);
    },
    device.ledger.session.execution.count,
    base,
  );
  code.origin = origin;
  code.target = first;
  code.imageFor(device);
  return code;
}

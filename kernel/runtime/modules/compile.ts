import { isDeepStrictEqual } from "node:util";
import { type Compilation, compileSource, imageOf, type Source, type Target } from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { ObjectCode } from "./object-code.ts";
import { targetOf } from "./target.ts";

/**
 * Compiles and assembles for `device`, so that every error comes now. A device of another kind gets
 * its own compilation when the code first runs there.
 */
export function compileCode(
  device: DeviceFacts,
  source: Source,
  compile: (source: Source, target: Target) => Compilation = compileSource,
  base?: ObjectCode,
): ObjectCode {
  const first = targetOf(device);
  const compilation = compile(source, first);
  const code = new ObjectCode(
    compilation,
    (other) => {
      const target = targetOf(other);
      return imageOf(
        isDeepStrictEqual(target, first) ? compilation : compile(source, target),
        source,
        target,
      );
    },
    device.ledger.session.execution.count,
    base,
  );
  code.imageFor(device);
  return code;
}

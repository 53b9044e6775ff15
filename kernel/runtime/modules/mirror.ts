import type { Variable } from "../../compiler/index.ts";
import type { ContextResource, Queue, Resource, Work } from "../../ledger/index.ts";
import type { ObjectCode } from "./object-code.ts";

const MIRRORING: Work = { kind: "copy", label: "module variables", internal: true };

/** The first mention is the declaration. */
function isUsed({ symbol }: Variable, { compilation }: ObjectCode): boolean {
  return compilation.ptx.split(new RegExp(`(?<![\\w$.%"])${symbol}(?![\\w$])`), 3).length > 2;
}

/**
 * A specialization, like a source that is compiled again, comes later than its module, so the driver gives it variables
 * of its own. To keep one set for the user, those that it names are copied in before each launch, and back after it.
 */
export class Mirror {
  readonly #modules: Set<Resource>;
  readonly #pairs: { own: bigint; shared: bigint; bytes: number; writable: boolean }[];

  static of(code: ObjectCode, context: ContextResource): Mirror | undefined {
    const mirrored = code.compilation.variables.filter(
      (variable) => code.homeOf(variable) !== code && !variable.holdsAddresses && isUsed(variable, code),
    );
    return mirrored.length > 0 ? new Mirror(code, context, mirrored) : undefined;
  }

  private constructor(code: ObjectCode, context: ContextResource, mirrored: Variable[]) {
    const own = code.loadedIn(context);
    this.#modules = new Set([own]);
    this.#pairs = mirrored.map((mine) => {
      const home = code.homeOf(mine);
      const theirs = home.compilation.variables.find(({ name }) => name === mine.name) as Variable;
      const shared = home.loadedIn(context);
      this.#modules.add(shared);
      return {
        own: own.addressOf(mine.symbol),
        shared: shared.addressOf(theirs.symbol),
        bytes: mine.bytes,
        writable: mine.space === "global",
      };
    });
  }

  copyIn(queue: Queue): void {
    for (const { own, shared, bytes } of this.#pairs) this.#copy(queue, own, shared, bytes);
  }

  copyBack(queue: Queue): void {
    for (const { own, shared, bytes, writable } of this.#pairs)
      if (writable) this.#copy(queue, shared, own, bytes);
  }

  #copy(queue: Queue, to: bigint, from: bigint, bytes: number): void {
    for (const module of this.#modules) queue.use(module);
    queue.submit(MIRRORING, (stream) =>
      queue.ledger.call(queue, "cuMemcpyDtoDAsync", to, from, bytes, stream),
    );
  }
}

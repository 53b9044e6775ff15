import type { Variable } from "../../compiler/index.ts";
import type { ContextResource, Queue, Resource, Work } from "../../ledger/index.ts";
import type { ObjectCode } from "./object-code.ts";

const MIRRORING: Work = { kind: "copy", label: "module variables", internal: true };

/**
 * A specialization is compiled later than its module, so the driver gives it variables of its own. To keep
 * one set for the user, those that it names are copied in before each launch, and back after it.
 */
export class Mirror {
  readonly #modules: Resource[];
  readonly #pairs: { own: bigint; shared: bigint; bytes: number; writable: boolean }[];

  static of(code: ObjectCode, context: ContextResource): Mirror | undefined {
    const { base, compilation } = code;
    // The first mention is the declaration.
    const isUsed = (symbol: string): boolean =>
      compilation.ptx.split(new RegExp(`(?<![\\w$.%"])${symbol}(?![\\w$])`), 3).length > 2;
    const pairs = compilation.variables.flatMap((own): [Variable, Variable][] => {
      const shared = base?.compilation.variables.find(
        ({ name, bytes }) => name === own.name && bytes === own.bytes,
      );
      return shared && !own.holdsAddresses && isUsed(own.symbol) ? [[own, shared]] : [];
    });
    return base && pairs.length > 0 ? new Mirror(code, base, context, pairs) : undefined;
  }

  private constructor(
    code: ObjectCode,
    base: ObjectCode,
    context: ContextResource,
    pairs: [Variable, Variable][],
  ) {
    const [own, shared] = [code.loadedIn(context), base.loadedIn(context)];
    this.#modules = [own, shared];
    this.#pairs = pairs.map(([mine, theirs]) => ({
      own: own.addressOf(mine.symbol),
      shared: shared.addressOf(theirs.symbol),
      bytes: mine.bytes,
      writable: mine.space === "global",
    }));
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

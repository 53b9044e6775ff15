import fc from "fast-check";
import { expect, test } from "vitest";
import { AddressIndex, HandleIndex } from "../../kernel/ledger/lookup.ts";

const between = (min, max) => fc.integer({ min, max });

/** What a scan of history gives: the live one, or else the latest released one. */
const scan = (history, matches) =>
  history.find((one) => one.alive && matches(one)) ?? history.findLast(matches);

/** Each step makes, releases or forgets a resource, as the ledger does. It forgets the oldest released one first. */
function replay(index, steps, canCoexist, check) {
  const history = [];
  for (const [id, [action, fields, pick]] of steps.entries()) {
    const live = history.filter(({ alive }) => alive);
    const oldest = history.findIndex(({ alive }) => !alive);
    if (action === "release" && live.length > 0) live[pick % live.length].alive = false;
    if (action === "forget" && oldest >= 0) index.delete(...history.splice(oldest, 1));
    if (action === "make" && live.every((other) => canCoexist(fields, other))) {
      history.push({ ...fields, id, alive: true });
      index.add(history.at(-1));
    }
    check(history);
  }
}

const stepsOf = (fields) =>
  fc.array(
    fc.tuple(fc.constantFrom("make", "make", "make", "release", "release", "forget"), fields, fc.nat()),
    { maxLength: 60, size: "max" },
  );

test.each(["address", "hostAddress"] as const)(
  "lookup by %s finds what a scan would, at every edge",
  (field) => {
    // Starts and sizes lie around the edges of the index's cells, in several size classes.
    const nearEdge = fc
      .tuple(between(1, 3), fc.constantFrom(2 ** 9, 2 ** 13, 2 ** 21, 2 ** 33), between(-1, 1))
      .map(([count, cell, off]) => count * cell + off);
    const allocation = fc
      .tuple(nearEdge, fc.oneof(between(1, 600), nearEdge))
      .map(([start, bytes]) => ({ kind: "device", [field]: 0x7f00_0000_0000n + BigInt(start), bytes }));
    const end = (one) => one[field] + BigInt(one.bytes);
    const outcomes = new Set();
    const property = fc.property(stepsOf(allocation), (steps) => {
      const index = new AddressIndex(field);
      const edges = steps.flatMap(([, one]) => [one[field] - 1n, one[field], end(one) - 1n, end(one)]);
      replay(
        index,
        steps,
        (a, b) => end(a) <= b[field] || end(b) <= a[field],
        (history) => {
          const found = edges.map((edge) => scan(history, (one) => one[field] <= edge && edge < end(one)));
          expect(edges.map((edge) => index.at(edge)?.id).join()).toBe(found.map((one) => one?.id).join());
          for (const one of found) outcomes.add(one?.alive);
        },
      );
    });
    fc.assert(property, { numRuns: 100, seed: 13 });
    expect(outcomes).toEqual(new Set([true, false, undefined]));
  },
);

test("a handle finds what a scan would, though kinds share it and the driver gives it out again", () => {
  const kinds = ["stream", "event", "texture"];
  const resource = fc.record({ kind: fc.constantFrom(...kinds), handle: between(1, 3).map(BigInt) });
  const outcomes = new Set();
  const property = fc.property(stepsOf(resource), (steps) => {
    const index = new HandleIndex();
    replay(
      index,
      steps,
      (a, b) => a.kind !== b.kind || a.handle !== b.handle,
      (history) => {
        for (const kind of kinds) {
          for (const handle of [1n, 2n, 3n, 4n]) {
            const found = scan(history, (one) => one.kind === kind && one.handle === handle);
            expect(index.find(handle, (one) => one.kind === kind)).toBe(found);
            outcomes.add(found?.alive);
          }
        }
      },
    );
  });
  fc.assert(property, { numRuns: 100, seed: 13 });
  expect(outcomes).toEqual(new Set([true, false, undefined]));
});

test("a module is found by its functions until it is forgotten", () => {
  const index = new HandleIndex();
  const module = { id: 1, kind: "module", alive: true, handle: 1n, functions: new Map([[2n, "k"]]) };
  const found = () => [1n, 2n].map((handle) => index.find(handle, () => true));
  index.add(module);
  index.add(module, 2n);
  expect(found()).toEqual([module, module]);
  index.delete(module);
  expect(found()).toEqual([undefined, undefined]);
});

import { expect, test } from "vitest";
import { NO_CELL } from "../../kernel/ledger/execution.ts";
import { CallTrace, SUCCESS } from "../../kernel/ledger/trace.ts";

test("repeated launches are each a call of their own, and only the latest 4,096 calls are kept", () => {
  const trace = new CallTrace({ execution: NO_CELL }, undefined);
  const [queue, work] = [{ id: 1, context: { id: 0 } }, { label: "saxpy" }];
  const launch = (times, grid) => {
    for (let i = 0; i < times; i++) trace.addLaunch(SUCCESS, queue, work, grid, 1, 1, 32, 1, 1, 0);
  };
  const grids = () => trace.records().map(({ args }) => Number(/\d+/.exec(args)));
  launch(2, 7);
  launch(1, 8);
  expect(grids()).toEqual([7, 7, 8]);

  launch(5000, 9);
  trace.add("cuMemAlloc", SUCCESS, undefined, [64]);
  expect(grids()).toEqual([...Array(4095).fill(9), 64]);
  expect([trace.forgotten, trace.records()[0].sequence, trace.records().at(-1).sequence]).toEqual([
    908, 909, 5004,
  ]);
});

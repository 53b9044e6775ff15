import { expect, test } from "vitest";
import { releaseText } from "../../kernel/pictures/release/words.ts";
import { releaseStory } from "./release-samples.ts";

test("a long order has a row for each context's resources of one kind, and a failure keeps its own", () => {
  const story = releaseStory(100_000, 2);
  expect(story.chart.rows.map(({ first, last, count }) => [first, last, count])).toEqual([
    [1, 1, 1],
    [2, 100_000, 49_999],
    [3, 100_001, 49_999],
    [4, 4, 1],
    [5, 5, 1],
    [100_002, 100_002, 1],
    [100_003, 100_003, 1],
  ]);
  expect(releaseText(story)).toMatch(/2…100,000 +49,999 device arrays[^$]*CUDA_ERROR_ILLEGAL_ADDRESS/);
});

test("what has no row is counted", () => {
  const story = releaseStory(200, 100);
  const shown = story.chart.rows.reduce((sum, { count }) => sum + count, 0);
  expect(story.chart.rows).toHaveLength(48);
  expect(releaseText(story)).toContain(`Not shown: ${301 - shown} resources`);
});

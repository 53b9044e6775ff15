import { releaseChart } from "../../kernel/pictures/release/chart.ts";
import { drawRelease } from "../../kernel/pictures/release/draw.ts";
import { ODD_NAMES } from "./states.ts";

/** `count` arrays that take turns between contexts, after a graph that needs some. Each name is another. */
export function releaseStory(count, contextCount) {
  const contexts = Array.from({ length: contextCount }, (_, i) => ({
    id: i + 1,
    label: `context ${ODD_NAMES[i % 3]}`,
    device: "NVIDIA H200",
  }));
  const arrays = Array.from({ length: count }, (_, i) => ({
    id: 1000 + i,
    noun: "device array",
    name: `${ODD_NAMES[i % ODD_NAMES.length]}${i}`,
    context: (i % contextCount) + 1,
    bytes: 1_000_000,
    needs: [],
    ms: i % 7,
    ...(i === 2 && { failed: true, outcome: "CUDA_ERROR_ILLEGAL_ADDRESS" }),
    ...(i === 3 && { outcome: "left to the end of its context" }),
  }));
  const items = [
    {
      id: 999,
      noun: "graph",
      context: 1,
      bytes: 0,
      needs: arrays.slice(0, 9).map(({ id }) => id),
      ms: 0.001,
    },
    ...arrays,
    ...contexts.map(({ id }) => ({ id, noun: "context", context: id, bytes: 0, needs: [], ms: 1234.5 })),
  ];
  const notes = [{ text: "Something failed. ".repeat(12), bad: true }];
  return { title: "Last shutdown", details: "details", notes, chart: releaseChart(items, contexts, true) };
}

export const RELEASE_SAMPLES = {
  release: () => drawRelease(releaseStory(12, 2)),
  longRelease: () => drawRelease(releaseStory(100_000, 3)),
  releaseOfManyContexts: () => drawRelease(releaseStory(200, 100)),
};

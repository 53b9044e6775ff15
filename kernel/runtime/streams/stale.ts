import { describe, inPlace, isEarlierRun, labelOf, type Resource } from "../../ledger/index.ts";
import type { Explanation } from "../checks/explanation.ts";
import { faultOf } from "../order/words.ts";

const isArray = ({ kind, internal, origin }: Resource): boolean =>
  (kind === "device" || kind === "pinned") && !internal && !origin;

/**
 * Explains each array of a graph whose variable now holds a newer one. An array keeps its name once nothing holds it,
 * and takes another if some other variable does. So two of one name say that the older is out of the program's reach.
 */
export function explainRebound(graph: Resource, labelOfGraph: () => string): Explanation[] {
  const { ledger } = graph;
  const isInGraph = ({ dependents }: Resource): boolean =>
    [...(dependents ?? [])].some(({ kind }) => kind === "graph");
  const newer = [...ledger.live].filter((each) => each.id > graph.id && isArray(each) && !isInGraph(each));
  if (newer.length === 0) return [];
  ledger.session.refreshNames();
  const label = labelOfGraph();
  return graph.needs.filter(isArray).flatMap((old) => {
    const heir = newer.findLast(
      ({ name, named, createdIn }) =>
        name !== undefined &&
        name === old.name &&
        (!(named || old.named) || isEarlierRun(old.createdIn, createdIn)),
    );
    if (!heir) return [];
    const here = ledger.here();
    return {
      fault: faultOf("stale", label, here.line, { array: old.name }),
      launch: 0,
      position: 0,
      warning: true,
      headline: `${label}, launched${inPlace(here)}, uses an older ${describe(old)} than the one that has that name now`,
      evidence: [
        `The graph was captured${inPlace(graph.created)}, and the new ${labelOf(heir)} was made${inPlace(heir.created)}.`,
      ],
      advice: [
        "A graph keeps the arrays that it was captured with. Capture it again, or give the captured array new values with copyFrom().",
      ],
    };
  });
}

// A graph keeps the arrays and the code that it was captured with, whatever becomes of their names.
import { describe, inPlace, isEarlierRun, labelOf, nameOf, type Resource } from "../../ledger/index.ts";
import type { Explanation } from "../checks/explanation.ts";
import { LoadedModule } from "../modules/loaded-module.ts";
import { faultOf } from "../order/words.ts";

const isArray = ({ kind, internal, origin }: Resource): boolean =>
  (kind === "device" || kind === "pinned") && !internal && !origin;

const isInGraph = ({ dependents }: Resource): boolean =>
  [...(dependents ?? [])].some(({ kind }) => kind === "graph");

/**
 * Each array of a graph whose variable now holds a newer one, with that. An array keeps its name once nothing holds it,
 * and takes another if some other variable does. So two of one name say that the older is out of the program's reach.
 */
function reboundArrays(graph: Resource): [old: Resource, heir: Resource][] {
  const { ledger } = graph;
  const newer = [...ledger.live].filter((each) => each.id > graph.id && isArray(each) && !isInGraph(each));
  if (newer.length === 0) return [];
  ledger.session.refreshNames();
  return graph.needs.filter(isArray).flatMap((old) => {
    const heir = newer.findLast(
      ({ name, named, createdIn }) =>
        name !== undefined &&
        name === old.name &&
        (!(named || old.named) || isEarlierRun(old.createdIn, createdIn)),
    );
    return heir ? [[old, heir]] : [];
  });
}

export function explainStale(graph: Resource): Explanation[] {
  const here = graph.ledger.here();
  const explain = (
    array: string | undefined,
    problem: string,
    since: string,
    remedy: string,
  ): Explanation => {
    const label = nameOf(graph) === undefined ? labelOf(graph) : `graph ${labelOf(graph)}`;
    return {
      fault: faultOf("stale", label, here.line, { array }),
      launch: 0,
      position: 0,
      warning: true,
      headline: `${label}, launched${inPlace(here)}, ${problem}`,
      evidence: [`The graph was captured${inPlace(graph.created)}, and ${since}.`],
      advice: [remedy],
    };
  };
  const arrays = reboundArrays(graph).map(([old, heir]) =>
    explain(
      old.name,
      `uses an older ${describe(old)} than the one that has that name now`,
      `the new ${labelOf(heir)} was made${inPlace(heir.created)}`,
      "A graph keeps the arrays that it was captured with. Capture it again, or give the captured array new values with copyFrom().",
    ),
  );
  const modules = graph.needs.flatMap((module) =>
    module instanceof LoadedModule && module.replacedIn > graph.createdIn.count
      ? explain(
          undefined,
          `runs an older ${labelOf(module)} than the one that has that name now`,
          `cell ${module.replacedIn} has compiled that code anew`,
          "A graph keeps the kernels and module variables that it was captured with. Capture it again.",
        )
      : [],
  );
  return [...arrays, ...modules];
}

import type { Explanation } from "../checks/explanation.ts";
import type { Conflict, Side } from "./conflicts.ts";
import {
  faultOf,
  lineIn,
  locateByte,
  nameOfOperation,
  streamOf,
  subjectOf,
  whereIs,
  wordsOf,
} from "./words.ts";

const DOES = { read: "reads", write: "writes", atomic: "atomically updates" } as const;

const PLURALS: Record<string, string> = { copy: "copies", fill: "fills" };

function evidenceOf({ operation, access, at }: Side, element: string, vague: boolean): string[] {
  const { queue, kernel, site } = operation;
  const [subject, where] = [subjectOf(operation), whereIs(operation)];
  const does = vague ? "uses its .data" : `${DOES[access]} ${element}`;
  const who = queue
    ? `${subject}, ${kernel ? "launched" : "queued"}${where} on ${streamOf(queue)}, ${does}`
    : `${subject} ${does}${where}`;
  const quotes = at ? [lineIn(operation, at).quote] : (site?.quote ?? []);
  return [
    `${kernel ? who : who[0].toUpperCase() + who.slice(1)}${quotes.length > 0 ? ":" : "."}`,
    ...quotes.map((quote) => `  ${quote}`),
  ];
}

/** `vague` says that the host took an array's `.data`, and what it did with it is not known. */
export function explainRace({ resource, offset, sides }: Conflict, vague = false): Explanation {
  const [earlier, later] = sides;
  const { label, name, index, element } = locateByte(resource, offset, earlier.width ?? later.width);
  const words = wordsOf(later.operation);
  const withHost = later.operation.kind === "host";
  const lineOf = ({ at, operation }: Side): number => at?.line ?? operation.line;
  const file = later.at && lineIn(later.operation, later.at).file;
  const [first, second] = sides.map(({ operation }) => subjectOf(operation));
  const both =
    first === second
      ? `two ${later.operation.kernel ? `launches of ${first}` : PLURALS[later.operation.kind]}`
      : `${first} and ${second}`;
  return {
    fault: faultOf("race", nameOfOperation(later.operation), lineOf(later), {
      ...(file && { file }),
      access: later.access,
      array: name,
      index,
      other: {
        line: lineOf(earlier),
        access: earlier.access,
        thread: [0, 0, 0],
        block: [0, 0, 0],
        kernel: nameOfOperation(earlier.operation),
      },
    }),
    launch: later.operation.launch || earlier.operation.launch,
    position: 0,
    about: resource,
    warning: true,
    headline: `${both} have a race on ${label}`,
    evidence: [...evidenceOf(earlier, element, false), ...evidenceOf(later, "it", vague)],
    advice: withHost
      ? [
          `The host has not waited, so ${later.access === "read" ? "it may see the old value" : "the result depends on timing"}.`,
          words.waitOnHost,
        ]
      : ["Nothing orders the two streams, so the result depends on timing.", words.waitOnStream],
  };
}

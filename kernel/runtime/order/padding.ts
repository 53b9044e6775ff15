import type { Footprint, Reach } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { alignUp } from "../../ptx/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import type { Explanation } from "../checks/explanation.ts";
import type { Operation } from "./operation.ts";
import { faultOf, lineIn, locateByte, nameOfOperation, whereIs, wordsOf } from "./words.ts";

export function isPitched({ contents, bytes }: Resource): boolean {
  return contents !== undefined && contents.pitch > contents.rowBytes && bytes > contents.pitch;
}

/** Explains a launch's writes between the rows of a pitched array, if it made any. */
export function explainPadding(
  launch: Operation,
  resource: Resource,
  footprint: Footprint | undefined,
): Explanation[] {
  const { pitch = 0, rowBytes = 0 } = resource.contents ?? {};
  const base = Number(resource.address);
  const rows = Array.from({ length: Math.floor(resource.bytes / pitch) }, (_, row) => base + row * pitch);
  const writes = [...(footprint?.reaches.values() ?? [])].filter(({ access }) => access !== "read");
  const writesIn = (start: number, end: number): boolean =>
    writes.some(({ bytes }) => bytes.firstIn(start, end) !== undefined);
  // A vector store may straddle the end of a row, which is what the padding is for.
  const hits = ({ bytes, width }: Reach): number[] =>
    rows.filter((start) => bytes.firstIn(start + alignUp(rowBytes, width), start + pitch) !== undefined);
  const culprit = writes.find((reach) => hits(reach).length > 0);
  // A kernel that goes over the whole allocation, padding and all, means to.
  if (!culprit || writesIn(base + rows.length * pitch - 1, base + rows.length * pitch)) return [];

  const spoiled = hits(culprit);
  const { label, name } = locateByte(resource, 0);
  const { quote, file } = lineIn(launch, culprit);
  const kernel = nameOfOperation(launch);
  const where = whereIs(launch);
  const dense = base + rows.length * rowBytes;
  const byWidth = writesIn(dense - 1, dense) && !writesIn(dense, base + resource.bytes);
  return [
    {
      fault: faultOf("padding", kernel, culprit.line, {
        ...(file && { file }),
        access: culprit.access,
        array: name,
        count: spoiled.length,
      }),
      launch: launch.launch,
      position: 0,
      warning: true,
      headline: `${kernel} wrote into the row padding of ${label}`,
      evidence: [
        quote,
        `A row has ${plural(rowBytes, "byte")}, and the pitch is ${formatCount(pitch)}. It wrote between the two in ${plural(spoiled.length, "row")}, first in row ${formatCount((spoiled[0] - base) / pitch)}.`,
        ...(where ? [`Launched${where}.`] : []),
      ],
      advice: [
        byWidth
          ? `It wrote the rows as if they touched. Row y starts y × pitch bytes in: index with ${wordsOf(launch).pitch}, not the width.`
          : "Copies leave the padding out, so what is written there is lost.",
      ],
    },
  ];
}

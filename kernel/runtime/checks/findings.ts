import type { Access, Finding, Place, RaceFinding } from "../../driver/index.ts";
import { plural } from "../../support/format.ts";
import { raceAdvice, unwrittenAdvice } from "./advice.ts";
import { type Explanation, formatIndex, VERBS, type Wording, who } from "./explanation.ts";
import type { Fault } from "./fault.ts";
import { wordsFor } from "./host-code.ts";
import type { CheckedKernel } from "./kernel.ts";
import { nanWording } from "./nan-findings.ts";
import {
  addressPointee,
  argumentPointee,
  type FaultSite,
  type Pointee,
  variablePointee,
} from "./pointees.ts";
import { Sources } from "./source.ts";
import { barrierWording, maskWording } from "./warp-findings.ts";

/** The array that holds a place, as the launch knew it, and the element. */
function locate(site: FaultSite, place: Place, parameters: Uint8Array): { target: Pointee; index: number } {
  const { kernel } = site;
  const address = place.space === "shared" ? BigInt(place.offset) : place.address;
  const argument = kernel
    .boundsIn(parameters)
    .find(({ start, end, origin }) => origin > 255 && start <= address && address < end);
  let target: Pointee;
  if (place.space === "shared")
    target = variablePointee(site, { space: "shared", symbol: place.variable }, 0n, undefined);
  else if (argument) target = argumentPointee(site, argument.origin, argument.start, argument.end);
  else target = moduleVariable(site, address) ?? addressPointee(kernel.module.ledger, address, place.bytes);
  return { target, index: Math.floor(Number(address - target.start) / target.elementBytes) };
}

function moduleVariable(site: FaultSite, address: bigint): Pointee | undefined {
  const { module, entry } = site.kernel;
  for (const { symbol } of module.alive ? entry.variables : []) {
    const [start, bytes] = module.ledger.call(module, "cuModuleGetGlobal", module.handle, symbol);
    if (start <= address && address < start + BigInt(bytes))
      return variablePointee(site, { space: "global", symbol }, start, bytes);
  }
  return undefined;
}

function raceEvidence(
  { earlier, at, count, copy }: RaceFinding,
  element: string,
  sources: Sources,
): string[] {
  const did = ({ access }: Access): string => (access === "atomic" ? "atomically updated" : VERBS[access]);
  const started = ({ access }: Access): string => `started a copy ${access === "read" ? "from" : "to"}`;
  const first = `${who(earlier)} ${(copy ? started : did)(earlier)}${element} at line ${earlier.line}`;
  const second = `${who(at)} ${(copy?.again ? started : did)(at)} it at line ${at.line}`;
  return [
    ...new Set([earlier, at].map(({ file, line }) => sources.quote(file, line))),
    `${plural(count, "time")}; first, ${first}, and ${second}.`,
  ];
}

/** Explains what the simulator's analysis found. */
export function explainFinding(finding: Finding, kernel: CheckedKernel, position: number): Explanation {
  const { signature, files, cell } = kernel.entry;
  const { at, count, parameters } = finding;
  const sources = new Sources(files, cell);
  const header = sources.header(at.file);
  const fault: Fault = {
    kind: finding.kind,
    kernel: signature.name,
    line: at.line,
    ...(header && { file: header }),
    thread: [...at.thread],
    block: [...at.block],
    count,
  };
  const launch = kernel.launchOf(parameters);
  // A C++ program is only warned: its habits, such as copying a half-filled buffer, read unwritten memory harmlessly.
  const warning = finding.warning || (finding.kind === "uninitialized" && kernel.entry.host !== undefined);
  const explained = (wording: Wording): Explanation => ({ fault, launch, position, warning, ...wording });
  const { name } = signature;
  if (finding.kind === "barrier") return explained(barrierWording(finding, name, sources));
  if (finding.kind === "warp-mask") return explained(maskWording(finding, name, sources));
  const { place } = finding;
  const words = wordsFor(kernel.entry);
  const { target, index } = locate(
    { kernel, launch, sources, ...at, elementBytes: place.bytes },
    place,
    parameters,
  );
  const known = target.kind !== "stray";
  const label = known ? target.label : "device memory";
  const element = known ? ` element ${formatIndex([index, 0, 0])}` : " it";
  Object.assign(fault, { array: target.name, index: known ? index : undefined });
  if (finding.kind === "nan")
    return explained(nanWording(finding, name, known ? `${element.trim()} of ${label}` : label, sources));
  fault.access = finding.at.access;
  if (finding.kind === "uninitialized") {
    return explained({
      headline: `${name} read ${label} where nothing had been written`,
      evidence: [
        sources.quote(at.file, at.line),
        finding.warning
          ? `The value that ${who(at)} read from${element} was used.`
          : `${plural(count, "read")}; the first is by ${who(at)}, of${element}.`,
      ],
      advice: [unwrittenAdvice(finding, target, index, words)],
    });
  }
  const { line, access, thread, block } = finding.earlier;
  fault.other = { line, access, thread: [...thread], block: [...block] };
  return explained({
    headline: `${name} has a race ${finding.copy ? "with an asynchronous copy " : ""}on ${label}`,
    evidence: raceEvidence(finding, element, sources),
    advice: raceAdvice(finding, words),
  });
}

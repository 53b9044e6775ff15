import type { Command } from "commander";
import type { Check } from "./doctor/check.ts";
import type { Checkup } from "./doctor/checkup.ts";

const MARKS: Record<Check["status"], string> = { ok: "✓", note: "·", problem: "✗" };
const TITLES: Record<keyof Checkup["checks"], string> = {
  driver: "Driver",
  devices: "Devices",
  nvrtc: "NVRTC",
  assembler: "Assembler",
  launch: "Launch",
  bounds: "Checks",
  jupyter: "Jupyter",
  kernelspec: "Kernelspec",
  nvcc: "nvcc",
  nvdisasm: "nvdisasm",
};
const MARGIN = 14;

function row(label: string, text: string): string {
  return label.padEnd(MARGIN) + text.replaceAll("\n", `\n${" ".repeat(MARGIN)}`);
}

function describe({ warpbook, node, home, checks, libraries, ok }: Checkup): string {
  const rows = (Object.keys(TITLES) as (keyof typeof TITLES)[]).map((topic) => {
    const { status, detail, remedy } = checks[topic];
    return row(`${MARKS[status]} ${TITLES[topic]}`, remedy ? `${detail}\n→ ${remedy}` : detail);
  });
  const untried = checks.launch.status === "ok" ? "" : ", but no kernel could be tried without NVRTC";
  return [
    `Warpbook ${warpbook} on Node ${node}; WARPBOOK_HOME is ${home}`,
    "",
    ...rows,
    ...(libraries.length > 0 ? [row("  Loaded", libraries.join("\n"))] : []),
    "",
    ok ? `No problems found${untried}.` : `Fix what is marked ${MARKS.problem}, and run this again.`,
  ].join("\n");
}

export function addDoctorCommand(cli: Command): void {
  cli
    .command("doctor")
    .description("check the driver, devices, NVRTC, nvcc and Jupyter, and say what to do about each problem")
    .option("--json", "print the findings as JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const findings = await (await import("./doctor/checkup.ts")).checkup();
      console.log(json ? JSON.stringify(findings, null, 2) : describe(findings));
      process.exitCode = findings.ok ? 0 : 1;
    });
}

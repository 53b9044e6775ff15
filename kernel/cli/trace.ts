import type { Command } from "commander";

export interface TraceFlags {
  html?: string;
  internal?: boolean;
}

export function addTraceCommand(cli: Command): void {
  cli
    .command("trace")
    .description(
      "show a WARPBOOK_TRACE file: its driver calls, what failed, and what was released at the end",
    )
    .argument("<file>", "the trace file")
    .option("--html <file>", "write a page with a picture of the release, instead of printing")
    .option("--internal", "also list the calls of Warpbook's own bookkeeping")
    .action(async (file: string, flags: TraceFlags) => {
      const { showTrace } = await import("./trace/show.ts");
      await showTrace(file, flags);
    });
}

import { Command } from "commander";
import { packageVersion } from "../support/paths.ts";
import { addAssignCommand } from "./assign.ts";
import { addCheckCommand } from "./check.ts";
import { addDoctorCommand } from "./doctor.ts";
import { addExecCommand } from "./exec.ts";
import { addGradeCommand } from "./grade.ts";
import { addInstallCommand, addUninstallCommand } from "./install.ts";
import { addLabCommand } from "./lab.ts";
import { addRunCommand } from "./run.ts";
import { addTraceCommand } from "./trace.ts";

const COMMANDS = [
  addLabCommand,
  addRunCommand,
  addExecCommand,
  addTraceCommand,
  addAssignCommand,
  addCheckCommand,
  addGradeCommand,
  addInstallCommand,
  addUninstallCommand,
  addDoctorCommand,
];

/** The whole command line. It throws where commander would exit. */
export function createCommandLine(): Command {
  const cli = new Command("warpbook")
    .description("A Jupyter kernel for CUDA")
    .version(packageVersion())
    .showHelpAfterError("(--help shows the usage)")
    .exitOverride();
  for (const add of COMMANDS) add(cli);
  return cli;
}

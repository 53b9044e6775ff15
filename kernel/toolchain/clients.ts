import { join } from "node:path";
import type { Bundle } from "./bundles.ts";
import { findProgram, isExecutable } from "./programs.ts";

/** One way to install a bundle: commands to run in order. */
export interface InstallPlan {
  client: string;
  commands: string[][];
  env: NodeJS.ProcessEnv;
}

/** Each client, and the variable that names it where it is only a shell function. */
const CONDA_CLIENTS = [
  ["micromamba", "MAMBA_EXE"],
  ["mamba", "MAMBA_EXE"],
  ["conda", "CONDA_EXE"],
];

function findCondaClient(): { name: string; path: string } | undefined {
  for (const [name, variable] of CONDA_CLIENTS) {
    const named = process.env[variable];
    const path = findProgram(name) ?? (named?.endsWith(`/${name}`) && isExecutable(named) && named);
    if (path) return { name, path };
  }
  return undefined;
}

export function whatToInstall(bundle: Bundle): string {
  const python = bundle.pip ? ", or Python 3 with its venv module (Debian's python3-venv)" : "";
  return `install micromamba, mamba or conda${python}`;
}

export function canInstall(bundle: Bundle): boolean {
  return installPlans(bundle, "", "").length > 0;
}

/** The ways that this machine offers to put `bundle` in `prefix`, best first. Downloads go to `scratch`. */
export function installPlans(bundle: Bundle, prefix: string, scratch: string): InstallPlan[] {
  const plans: InstallPlan[] = [];
  const conda = findCondaClient();
  if (conda) {
    const channel = ["--override-channels", "--channel", "conda-forge"];
    plans.push({
      client: conda.name,
      commands: [[conda.path, "create", "--yes", "--prefix", prefix, ...channel, ...bundle.conda]],
      env: { CONDA_PKGS_DIRS: scratch, CONDA_REGISTER_ENVS: "false" },
    });
  }
  const python = findProgram("python3");
  if (python && bundle.pip) {
    const pip = [join(prefix, "bin", "python"), "-m", "pip", "install"];
    plans.push({
      client: "pip",
      commands: [
        [python, "-m", "venv", prefix],
        [...pip, "--no-input", "--no-cache-dir", "--only-binary", ":all:", ...bundle.pip],
      ],
      env: { PIP_USER: "false", PIP_DISABLE_PIP_VERSION_CHECK: "1" },
    });
  }
  return plans;
}

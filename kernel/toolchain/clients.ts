import { join } from "node:path";
import type { Bundle } from "./bundles.ts";
import { findProgram, isExecutable } from "./programs.ts";
import { type PythonSearch, pythonWanted, searchPython } from "./python.ts";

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

function leastPython({ python = [3, 0] }: Bundle): [number, number] {
  return python;
}

function pythonFor(bundle: Bundle): PythonSearch {
  return bundle.pip ? searchPython(leastPython(bundle)) : {};
}

/** A sentence on what would give this machine a way to install the bundle, after what is wrong with its Python. */
export function whatToInstall(bundle: Bundle): string {
  const conda = "micromamba, mamba or conda";
  const { obstacle } = pythonFor(bundle);
  if (obstacle) return `${obstacle.problem}. Install ${obstacle.remedy}, or else ${conda}.`;
  return `Install ${conda}${bundle.pip ? `, or ${pythonWanted(leastPython(bundle))}` : ""}.`;
}

/** The client that would be tried first, if there is one. */
export function installerOf(bundle: Bundle): string | undefined {
  const [first] = installPlans(bundle, "", "");
  return first?.client;
}

/** The ways that this machine offers to put `bundle` in `prefix`, best first. Downloads go to `scratch`. */
export function* installPlans(bundle: Bundle, prefix: string, scratch: string): Generator<InstallPlan> {
  const conda = findCondaClient();
  if (conda) {
    const channel = ["--override-channels", "--channel", "conda-forge"];
    // conda itself needs a Python to place a Python package.
    const alone = bundle.filesOnly && conda.name === "micromamba" ? ["--no-deps"] : [];
    yield {
      client: conda.name,
      commands: [[conda.path, "create", "--yes", "--prefix", prefix, ...channel, ...alone, ...bundle.conda]],
      env: { CONDA_PKGS_DIRS: scratch, CONDA_REGISTER_ENVS: "false" },
    };
  }
  const { found: python } = pythonFor(bundle);
  if (python && bundle.pip) {
    const inVenv = join(prefix, "bin", "python");
    const pip = python.hasEnsurepip ? [inVenv, "-m", "pip"] : [python.path, "-m", "pip", "--python", inVenv];
    yield {
      client: "pip",
      commands: [
        [python.path, "-m", "venv", prefix, ...(python.hasEnsurepip ? [] : ["--without-pip"])],
        [...pip, "install", "--no-input", "--no-cache-dir", "--only-binary", ":all:", ...bundle.pip],
      ],
      env: { PIP_USER: "false", PIP_DISABLE_PIP_VERSION_CHECK: "1" },
    };
  }
}

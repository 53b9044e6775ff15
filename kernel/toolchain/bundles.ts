/** Packages that are installed together into one folder, at pinned versions. */
export interface Bundle {
  /** The folder's name. It changes whenever the pins do. */
  id: string;
  /** What the user is told is being installed. */
  title: string;
  /** Specifications on conda-forge. */
  conda: string[];
  /** The makers' own wheels; absent where there are none. */
  pip?: string[];
  /** The oldest Python that the wheels install on, if not any Python 3. */
  python?: [major: number, minor: number];
  /** What it takes on disk, where that is enough to warn of. */
  size?: string;
  /** Nothing in it is run, so it can do without what its packages depend on. */
  filesOnly?: true;
}

const condaPlatform = process.arch === "arm64" ? "linux-aarch64" : "linux-64";

function condaCompiler(nvrtc: string, runtime: string, cccl: string): string[] {
  return [
    `cuda-nvrtc==${nvrtc}`,
    `libnvjitlink==${nvrtc}`,
    `cuda-crt-dev_${condaPlatform}==${nvrtc}`,
    `cuda-cudart-dev_${condaPlatform}==${runtime}`,
    `cuda-cccl_${condaPlatform}==${cccl}`,
  ];
}

/** NVRTC, nvJitLink and the headers that kernels include, by CUDA's major version. */
export const COMPILER_BUNDLES: Record<12 | 13, Bundle> = {
  12: {
    id: "nvrtc-12.9.86",
    title: "NVRTC 12.9",
    conda: condaCompiler("12.9.86", "12.9.79", "12.9.27"),
    pip: [
      "nvidia-cuda-nvrtc-cu12==12.9.86",
      "nvidia-nvjitlink-cu12==12.9.86",
      "nvidia-cuda-nvcc-cu12==12.9.86",
      "nvidia-cuda-runtime-cu12==12.9.79",
      "nvidia-cuda-cccl-cu12==12.9.27",
    ],
  },
  13: {
    id: "nvrtc-13.0.88",
    title: "NVRTC 13.0",
    conda: condaCompiler("13.0.88", "13.0.96", "13.0.85"),
    pip: [
      "nvidia-cuda-nvrtc==13.0.88",
      "nvidia-nvjitlink==13.0.88",
      "nvidia-cuda-crt==13.0.88",
      "nvidia-cuda-runtime==13.0.96",
      "nvidia-cuda-cccl==13.0.85",
    ],
  },
};

/** Only their headers are used, but those come with a library of 44 MB: so they wait for a kernel that needs them. */
export const CURAND_BUNDLES: Record<12 | 13, Bundle> = {
  12: {
    id: "curand-10.3.10.19",
    title: "cuRAND 10.3",
    conda: ["libcurand-dev==10.3.10.19"],
    pip: ["nvidia-curand-cu12==10.3.10.19"],
  },
  13: {
    id: "curand-10.4.0.35",
    title: "cuRAND 10.4",
    conda: ["libcurand-dev==10.4.0.35"],
    pip: ["nvidia-curand==10.4.0.35"],
  },
};

/** nvcc with g++, binutils and the profiling headers. NVIDIA's wheels have no host compiler, so only conda-forge will do. */
export const NVCC_BUNDLES: Record<12 | 13, Bundle & { version: number }> = {
  12: {
    id: "nvcc-12.9.86",
    title: "nvcc 12.9 and g++",
    version: 12090,
    conda: ["cuda-nvcc==12.9.86", "cuda-profiler-api==12.9.79", "cuda-nvtx-dev==12.9.79"],
    size: "1.3 GB",
  },
  13: {
    id: "nvcc-13.0.88",
    title: "nvcc 13.0 and g++",
    version: 13000,
    conda: ["cuda-nvcc==13.0.88", "cuda-profiler-api==13.0.85", "cuda-nvtx-dev==13.0.85"],
    size: "1.3 GB",
  },
};

export const WIDGETS_BUNDLE: Bundle = {
  id: "jupyterlab-widgets-3.0.17",
  title: "JupyterLab's widgets",
  conda: ["jupyterlab_widgets==3.0.17"],
  pip: ["jupyterlab_widgets==3.0.17"],
  python: [3, 7],
  filesOnly: true,
};

export const JUPYTERLAB_BUNDLE: Bundle = {
  id: "jupyterlab-4.6.4",
  title: "JupyterLab 4.6",
  conda: ["jupyterlab==4.6.4", "python=3.12"],
  pip: ["jupyterlab==4.6.4"],
  python: [3, 10],
};

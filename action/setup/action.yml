name: Set up CUDA with cudaenv
description: Installs a CUDA toolkit without NVIDIA's installer, and activates it for the later steps.
inputs:
  cuda:
    description: The version. Without it, .cuda-version decides, or else the latest is taken.
  sub-packages:
    description: A JSON array of components to install beside the compiler. Empty is the default profile.
    default: "[]"
  non-cuda-sub-packages:
    description: More components, in the same form.
    default: "[]"
  use-github-cache:
    description: Keep the unpacked components in GitHub's cache.
    default: "true"
  profile:
    description: compiler, default or full.
  host-compiler:
    description: auto, install, or the path of a C++ compiler.
  selftest:
    description: Build test kernels, and run them if there is a GPU.
    default: "true"
  remote:
    description: Another remote to keep components in. Without it, CUDAENV_CACHE_REMOTE decides.
  export-cache-token:
    description: Let "cudaenv cache" use GitHub's cache in run steps. Every later step can then read the token.
    default: "false"
  cudaenv-path:
    description: The program. Without it, the one on PATH is used, or else this checkout is built.
  method:
    description: Has no effect; no installer is run.
  linux-local-args:
    description: Has no effect; no installer is run.
  use-local-cache:
    description: Has no effect; a runner always keeps its components.
  log-file-suffix:
    description: Has no effect; the log is the step's.
outputs:
  cuda:
    description: The full version that was installed.
  CUDA_PATH:
    description: The toolkit's root.
runs:
  using: node24
  main: main.js

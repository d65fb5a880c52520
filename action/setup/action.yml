name: Set up CUDA with cudaenv
description: Installs a CUDA toolkit without NVIDIA's installer, and activates it for the later steps.
inputs:
  cuda:
    description: The version. Without it, .cuda-version or cudaenv.lock decides, or else the latest is taken.
  sub-packages:
    description: A JSON array of packages or groups to install beside the compiler. An empty one means the default profile.
    default: "[]"
  non-cuda-sub-packages:
    description: More packages, in the same form.
    default: "[]"
  use-github-cache:
    description: Keep the unpacked components, and the compile cache, in GitHub's cache.
    default: "true"
  profile:
    description: compiler, default, full or runtime.
  without:
    description: Components to leave out, separated by commas. "static" means the static math libraries.
  headers:
    description: Libraries of which only the headers and link stubs are needed, separated by commas.
  target:
    description: linux-sbsa or linux-aarch64, to cross-compile for an Arm server or a Jetson.
  for-torch:
    description: A Python interpreter, such as "python". The release is the one that its PyTorch was built with.
  for-driver:
    description: Take the newest release that the runner's driver runs.
    default: "false"
  source:
    description: The only source to install from, such as nvidia, conda or pypi.
  locked:
    description: Install exactly what cudaenv.lock says.
    default: "false"
  host-compiler:
    description: auto, install, force-install, or the path of a C++ compiler.
  selftest:
    description: Build test kernels, and run them if there is a GPU.
    default: "true"
  require-gpu:
    description: Fail when there is no GPU to run the test kernels.
    default: "false"
  remote:
    description: Another remote for the components and the compile cache. Without it, CUDAENV_CACHE_REMOTE decides.
  compile-cache:
    description: Run the later steps' nvcc through the compile cache, and keep its results between jobs.
    default: "false"
  compile-cache-key:
    description: A name for this job's results in GitHub's cache. Jobs with one name continue each other's.
    default: ${{ github.workflow }}/${{ github.job }}/${{ strategy.job-index }}
  cluster:
    description: A Remote Execution API server for cicc and ptxas, as grpcs://HOST:PORT/INSTANCE. It turns compile-cache on.
  cluster-headers:
    description: Headers for the cluster, such as a token, one NAME=VALUE to a line. Every later step can read them.
  cluster-properties:
    description: The platform properties that choose workers, as NAME=VALUE, separated by commas or lines.
  cluster-ca:
    description: The text of the PEM certificates to trust for the cluster, in place of the system's.
  cluster-cert:
    description: The text of a PEM client certificate for the cluster.
  cluster-key:
    description: The text of that certificate's key.
  export-cache-token:
    description: Let "cudaenv cache" use GitHub's cache in run steps. Every later step can then read the token.
    default: "false"
  job-summary:
    description: Add a table about this step to the job summary.
    default: "true"
  cudaenv-path:
    description: The program to run. Without it, the action takes the one on PATH or gets its own.
  method:
    description: It has no effect, because no installer is run.
  linux-local-args:
    description: It has no effect, because no installer is run.
  use-local-cache:
    description: It has no effect, because a runner always keeps its components.
  log-file-suffix:
    description: It has no effect, because the only log is the step's own.
outputs:
  cuda:
    description: The full version that was installed.
  CUDA_PATH:
    description: The toolkit's root.
runs:
  using: node24
  main: main.js
  post: post.js
  post-if: always()

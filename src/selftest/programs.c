/* To add a kernel to the selftest, write selftest-kernels/NAME.cu with a CHECK from harness.cuh,
 * and add its row here. */
#include "programs.h"

#include "cudaenv/core/memory.h"

const struct ce_test_program ce_test_programs[] = {
    {.name = "quick",
     .checks = "single_precision double_precision shared_memory warp_shuffles atomics"},
    /* From CUDA 13 on, CCCL needs C++17, and refuses MSVC's traditional preprocessor. */
    {.name = "cccl",
     .checks = "thrust cub",
     .since_13 = "-std=c++17",
     .msvc_since_13 = "-std=c++17 -Xcompiler=/Zc:preprocessor"},
    {.name = "tensor_cores", .checks = "tensor_cores"},
    {.name = "separate",
     .checks = "separate_compilation",
     .arguments = "-rdc=true separate_callee.cu"},
    {.name = "ptx_jit", .checks = "ptx_jit", .ptx_only = true},
    {.name = "nvrtc",
     .checks = "nvrtc",
     .arguments = "-lnvrtc",
     .before_13 = "-lcuda",
     .component = "nvrtc"},
    {.name = "cublas", .checks = "cublas", .arguments = "-lcublas", .component = "cublas"},
    {.name = "cufft", .checks = "cufft", .arguments = "-lcufft", .component = "cufft"},
    {.name = "curand", .checks = "curand", .arguments = "-lcurand", .component = "curand"},
    {.name = "cusparse", .checks = "cusparse", .arguments = "-lcusparse", .component = "cusparse"},
    {.name = "cusolver", .checks = "cusolver", .arguments = "-lcusolver", .component = "cusolver"},
};

const size_t ce_test_program_count = CE_COUNT(ce_test_programs);

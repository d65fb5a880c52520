#include "harness.cuh"

#include <cuda.h>
#include <nvrtc.h>
#include <vector>

static const char source[] = R"(
extern "C" __global__ void square(int *values)
{
    values[threadIdx.x] = threadIdx.x * threadIdx.x;
})";

// This makes machine code where it can, since a driver older than the toolkit refuses its PTX.
// NVRTC 11.0 makes only PTX, and so does one that does not know the GPU.
static std::vector<char> compile()
{
    nvrtcProgram program;
    std::vector<char> image;
    size_t size;
    REQUIRE(nvrtcCreateProgram(&program, source, "square.cu", 0, nullptr, nullptr));
#if CUDA_VERSION >= 11010
    char option[40];
    snprintf(option, sizeof option, "--gpu-architecture=sm_%d", current_architecture());
    const char *options[] = {option};
    nvrtcResult result = nvrtcCompileProgram(program, 1, options);
    if (result != NVRTC_ERROR_INVALID_OPTION) {
        REQUIRE(result);
        REQUIRE(nvrtcGetCUBINSize(program, &size));
        image.resize(size);
        REQUIRE(nvrtcGetCUBIN(program, image.data()));
    }
#endif
    if (image.empty()) {
        REQUIRE(nvrtcCompileProgram(program, 0, nullptr));
        REQUIRE(nvrtcGetPTXSize(program, &size));
        image.resize(size);
        REQUIRE(nvrtcGetPTX(program, image.data()));
    }
    REQUIRE(nvrtcDestroyProgram(&program));
    return image;
}

CHECK(nvrtc)
{
    const int count = 256;
    Mirrored<int> values(count);
    CUmodule module;
    CUfunction square;
    REQUIRE(cuModuleLoadData(&module, compile().data()));
    REQUIRE(cuModuleGetFunction(&square, module, "square"));
    int *on_device = values.upload();
    void *arguments[] = {&on_device};
    REQUIRE(cuLaunchKernel(square, 1, 1, 1, count, 1, 1, 0, nullptr, arguments, nullptr));
    values.download();
    REQUIRE(cuModuleUnload(module));
    for (int i = 0; i < count; i++)
        expect("squares", i, values[i], i * i);
}

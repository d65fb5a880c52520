#include "harness.cuh"

#include <cuda.h>
#include <nvrtc.h>
#include <vector>

static const char source[] = R"(
extern "C" __global__ void square(int *values)
{
    values[threadIdx.x] = threadIdx.x * threadIdx.x;
})";

// Machine code where NVRTC knows the GPU, since a driver older than the toolkit refuses its PTX.
static std::vector<char> compile()
{
    char option[40];
    snprintf(option, sizeof option, "--gpu-architecture=sm_%d", current_architecture());
    const char *options[] = {option};
    nvrtcProgram program;
    REQUIRE(nvrtcCreateProgram(&program, source, "square.cu", 0, nullptr, nullptr));
    nvrtcResult result = nvrtcCompileProgram(program, 1, options);
    bool known = result != NVRTC_ERROR_INVALID_OPTION;
    REQUIRE(known ? result : nvrtcCompileProgram(program, 0, nullptr));
    size_t size;
    REQUIRE(known ? nvrtcGetCUBINSize(program, &size) : nvrtcGetPTXSize(program, &size));
    std::vector<char> image(size);
    REQUIRE(known ? nvrtcGetCUBIN(program, image.data()) : nvrtcGetPTX(program, image.data()));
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

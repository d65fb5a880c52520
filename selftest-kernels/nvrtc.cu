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

// From CUDA 13 on, the runtime loads the code. That needs no stub of libcuda, which wheels lack.
static void launch(const std::vector<char> &image, int threads, void **arguments)
{
#if CUDA_VERSION >= 13000
    cudaLibrary_t library;
    cudaKernel_t square;
    REQUIRE(cudaLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    REQUIRE(cudaLibraryGetKernel(&square, library, "square"));
    REQUIRE(cudaLaunchKernel((const void *)square, dim3(1), dim3(threads), arguments, 0, nullptr));
    REQUIRE(cudaDeviceSynchronize());
    REQUIRE(cudaLibraryUnload(library));
#else
    CUmodule module;
    CUfunction square;
    REQUIRE(cuModuleLoadData(&module, image.data()));
    REQUIRE(cuModuleGetFunction(&square, module, "square"));
    REQUIRE(cuLaunchKernel(square, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
    REQUIRE(cudaDeviceSynchronize());
    REQUIRE(cuModuleUnload(module));
#endif
}

CHECK(nvrtc)
{
    const int count = 256;
    Mirrored<int> values(count);
    int *on_device = values.upload();
    void *arguments[] = {&on_device};
    launch(compile(), count, arguments);
    values.download();
    for (int i = 0; i < count; i++)
        expect("squares", i, values[i], i * i);
}

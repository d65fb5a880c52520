// Calls cuBLAS and NVRTC in ways that need no GPU. NVRTC loads its builtins to compile.
#include <cstdio>
#include <cublas_v2.h>
#include <nvrtc.h>

int main()
{
    int major = 0;
    nvrtcProgram program;
    cublasGetProperty(MAJOR_VERSION, &major);
    nvrtcCreateProgram(&program, "__global__ void k(float *x) { *x = sinf(*x); }", "k.cu", 0,
                       nullptr, nullptr);
    nvrtcResult result = nvrtcCompileProgram(program, 0, nullptr);
    std::printf("cuBLAS %d, %s\n", major, nvrtcGetErrorString(result));
}

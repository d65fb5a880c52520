#include <cstdio>
#include <cuda_runtime_api.h>

int main()
{
    // The call makes the runtime library necessary, and needs no driver.
    std::printf("%d.%d %s\n", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
                cudaGetErrorName(cudaSuccess));
}

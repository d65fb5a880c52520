// The kernel that "make demo" compiles.
#include <cstdio>

__global__ void greet()
{
    printf("Hello from GPU thread %d\n", threadIdx.x);
}

int main()
{
    int gpus = 0;
    cudaError_t status = cudaGetDeviceCount(&gpus);
    printf("Compiled with CUDA %d.%d.\n", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    if (status != cudaSuccess) {
        printf("The kernel was not run: this machine has no usable GPU and driver.\n");
        return 0;
    }
    greet<<<1, 4>>>();
    return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}

// Built with -rdc, so nvlink must join the two files and find libcudadevrt.
#include "harness.cuh"

extern __device__ int triangular(int n);

__global__ void apply_triangular(int *values)
{
    values[threadIdx.x] = triangular(threadIdx.x);
}

CHECK(separate_compilation)
{
    const int count = 256;
    Mirrored<int> values(count);
    apply_triangular<<<1, count>>>(values.upload());
    values.download();
    for (int i = 0, sum = 0; i < count; i++)
        expect("values", i, values[i], sum += i);
}

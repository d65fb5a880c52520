#include <ATen/cuda/CUDAContext.h>
#include <torch/library.h>

__global__ void add_one_kernel(float *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] += 1;
}

void add_one(at::Tensor values)
{
    int count = values.numel();
    add_one_kernel<<<(count + 255) / 256, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
        values.data_ptr<float>(), count);
}

TORCH_LIBRARY(demo, library)
{
    library.def("add_one", add_one);
}

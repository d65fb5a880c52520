#include "harness.cuh"

constexpr int block_size = 256;

__global__ void reverse_blocks(int *values)
{
    __shared__ int tile[block_size];
    int *block = values + blockIdx.x * block_size;
    tile[threadIdx.x] = block[threadIdx.x];
    __syncthreads();
    block[threadIdx.x] = tile[block_size - 1 - threadIdx.x];
}

CHECK(shared_memory)
{
    const int count = 8 * block_size;
    Mirrored<int> values(count);
    for (int i = 0; i < count; i++)
        values[i] = sample(i, 100000);
    reverse_blocks<<<count / block_size, block_size>>>(values.upload());
    values.download();
    for (int i = 0; i < count; i++)
        expect("values", i, values[i], sample(i ^ (block_size - 1), 100000));
}

__global__ void scan_warps(int *values)
{
    int sum = values[threadIdx.x];
    for (int distance = 1; distance < 32; distance *= 2) {
        int below = __shfl_up_sync(0xffffffffu, sum, distance);
        if (int(threadIdx.x % 32) >= distance)
            sum += below;
    }
    values[threadIdx.x] = sum;
}

CHECK(warp_shuffles)
{
    Mirrored<int> values(block_size);
    for (int i = 0; i < block_size; i++)
        values[i] = sample(i, 1000);
    scan_warps<<<1, block_size>>>(values.upload());
    values.download();
    for (int i = 0, sum = 0; i < block_size; i++) {
        sum = (i % 32 ? sum : 0) + sample(i, 1000);
        expect("sums", i, values[i], sum);
    }
}

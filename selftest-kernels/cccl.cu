#include "harness.cuh"

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <vector>

constexpr int block_size = 128;

CHECK(thrust)
{
    const int count = 50000;
    Mirrored<int> keys(count);
    std::vector<int> sorted(count);
    for (int i = 0; i < count; i++)
        sorted[i] = keys[i] = sample(i, 1 << 20);
    int *first = keys.upload();
    thrust::sort(thrust::device, first, first + count);
    keys.download();
    std::sort(sorted.begin(), sorted.end());
    for (int i = 0; i < count; i++)
        expect("keys", i, keys[i], sorted[i]);
}

__global__ void sum_blocks(const int *values, int *sums)
{
    using Reduce = cub::BlockReduce<int, block_size>;
    __shared__ Reduce::TempStorage storage;
    int sum = Reduce(storage).Sum(values[blockIdx.x * block_size + threadIdx.x]);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

CHECK(cub)
{
    const int blocks = 16;
    Mirrored<int> values(blocks * block_size), sums(blocks);
    int expected[blocks] = {};
    for (int i = 0; i < blocks * block_size; i++)
        expected[i / block_size] += values[i] = sample(i, 1000);
    sum_blocks<<<blocks, block_size>>>(values.upload(), sums.upload());
    sums.download();
    for (int block = 0; block < blocks; block++)
        expect("sums", block, sums[block], expected[block]);
}

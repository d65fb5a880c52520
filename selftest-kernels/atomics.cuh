#include "harness.cuh"

constexpr int bins = 16;

__global__ void tally(const int *values, int *counts, int *largest, float *sums)
{
    int value = values[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(&counts[value % bins], 1);
    atomicMax(&largest[value % bins], value);
    atomicAdd(&sums[value % bins], float(value));
}

// The sums stay below 2^24, so they are exact in any order.
CHECK(atomics)
{
    const int count = 16384;
    Mirrored<int> values(count), counts(bins), largest(bins);
    Mirrored<float> sums(bins);
    double cpu_counts[bins] = {}, cpu_largest[bins] = {}, cpu_sums[bins] = {};
    for (int i = 0; i < count; i++) {
        int value = values[i] = sample(i, 1000);
        cpu_counts[value % bins] += 1;
        cpu_largest[value % bins] = std::fmax(cpu_largest[value % bins], double(value));
        cpu_sums[value % bins] += value;
    }
    tally<<<count / 256, 256>>>(values.upload(), counts.upload(), largest.upload(), sums.upload());
    counts.download();
    largest.download();
    sums.download();
    for (int bin = 0; bin < bins; bin++) {
        expect("counts", bin, counts[bin], cpu_counts[bin]);
        expect("largest", bin, largest[bin], cpu_largest[bin]);
        expect("sums", bin, sums[bin], cpu_sums[bin]);
    }
}

// Built to PTX alone, so the driver must compile it.
#include "harness.cuh"

__global__ void count_bits(int *values)
{
    values[threadIdx.x] = __popc(values[threadIdx.x]);
}

CHECK(ptx_jit)
{
    const int count = 256;
    Mirrored<int> values(count);
    for (int i = 0; i < count; i++)
        values[i] = sample(i, 1 << 20);
    count_bits<<<1, count>>>(values.upload());
    values.download();
    for (int i = 0; i < count; i++) {
        int bits = 0;
        for (int rest = sample(i, 1 << 20); rest; rest /= 2)
            bits += rest % 2;
        expect("bits", i, values[i], bits);
    }
}

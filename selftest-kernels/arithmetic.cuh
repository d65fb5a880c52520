#include "harness.cuh"

// These two are where a toolkit meets a host compiler or a C library that is too new for it.
#include <cmath>
#include <functional>

template <class T> __global__ void combine(T *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = sqrt(values[i]) * T(3) + exp(-values[i]) / (values[i] + T(1));
}

template <class T> static void check_arithmetic(double tolerance)
{
    const int count = 1000;
    Mirrored<T> values(count);
    for (int i = 0; i < count; i++)
        values[i] = T(sample(i, 4096)) / 512;
    combine<<<(count + 127) / 128, 128>>>(values.upload(), count);
    values.download();

    std::function<double(double)> reference = [](double x) {
        return std::sqrt(x) * 3 + std::exp(-x) / (x + 1);
    };
    for (int i = 0; i < count; i++)
        expect("values", i, values[i], reference(sample(i, 4096) / 512.0), tolerance);
}

CHECK(single_precision)
{
    check_arithmetic<float>(2e-6);
}

CHECK(double_precision)
{
    check_arithmetic<double>(1e-14);
}

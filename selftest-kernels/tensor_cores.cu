#include "harness.cuh"

#include <cuda_fp16.h>
#include <mma.h>

constexpr int side = 16;

__global__ void multiply_tile(const __half *a, const __half *b, float *product)
{
#if __CUDA_ARCH__ >= 700
    using namespace nvcuda::wmma;
    fragment<matrix_a, side, side, side, __half, row_major> left;
    fragment<matrix_b, side, side, side, __half, row_major> right;
    fragment<accumulator, side, side, side, float> sum;
    fill_fragment(sum, 0.0f);
    load_matrix_sync(left, a, side);
    load_matrix_sync(right, b, side);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(product, sum, side, mem_row_major);
#endif
}

// Small whole numbers are exact in half precision.
CHECK(tensor_cores)
{
    if (current_architecture() < 70)
        stop("skipped", "sm_%d has no tensor cores", current_architecture());
    const int count = side * side;
    Mirrored<__half> a(count), b(count);
    Mirrored<float> product(count);
    for (int i = 0; i < count; i++) {
        a[i] = __float2half(float(sample(i, 17)));
        b[i] = __float2half(float(sample(i + count, 13)));
    }
    multiply_tile<<<1, 32>>>(a.upload(), b.upload(), product.upload());
    product.download();
    for (int i = 0; i < count; i++) {
        int sum = 0;
        for (int k = 0; k < side; k++)
            sum += sample(i / side * side + k, 17) * sample(k * side + i % side + count, 13);
        expect("product", i, product[i], sum);
    }
}

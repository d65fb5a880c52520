#include "harness.cuh"

#include <cublas_v2.h>

CHECK(cublas)
{
    const int n = 48;
    const double one = 1, zero = 0;
    Mirrored<double> a(n * n), b(n * n), product(n * n);
    for (int i = 0; i < n * n; i++) {
        a[i] = sample(i, 200) / 7.0;
        b[i] = sample(i + n * n, 200) / 11.0;
    }
    cublasHandle_t handle;
    REQUIRE(cublasCreate(&handle));
    REQUIRE(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a.upload(), n, b.upload(),
                        n, &zero, product.upload(), n));
    product.download();
    REQUIRE(cublasDestroy(handle));
    for (int i = 0; i < n * n; i++) {
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += a[k * n + i % n] * b[i / n * n + k];
        expect("product", i, product[i], sum, 1e-12);
    }
}

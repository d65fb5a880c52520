#include "harness.cuh"

#include <cusolverDn.h>

// The CPU multiplies a known solution out; the GPU must find it again.
CHECK(cusolver)
{
    const int n = 32;
    Mirrored<double> matrix(n * n), right(n);
    Mirrored<int> pivots(n), info(1);
    for (int i = 0; i < n * n; i++) {
        matrix[i] = sample(i, 10) + (i / n == i % n ? 400 : 0);
        right[i % n] += matrix[i] * (sample(i / n, 20) + 1);
    }
    cusolverDnHandle_t handle;
    int size;
    REQUIRE(cusolverDnCreate(&handle));
    REQUIRE(cusolverDnDgetrf_bufferSize(handle, n, n, matrix.upload(), n, &size));
    Mirrored<double> workspace(size + 1);
    REQUIRE(cusolverDnDgetrf(handle, n, n, matrix.device, n, workspace.device, pivots.device,
                             info.device));
    REQUIRE(cusolverDnDgetrs(handle, CUBLAS_OP_N, n, 1, matrix.device, n, pivots.device,
                             right.upload(), n, info.device));
    right.download();
    REQUIRE(cusolverDnDestroy(handle));
    for (int i = 0; i < n; i++)
        expect("solution", i, right[i], sample(i, 20) + 1, 1e-10);
}

#include "harness.cuh"

#include <cusparse.h>

CHECK(cusparse)
{
    const int n = 200, per_row = 2;
    const double one = 1, zero = 0;
    Mirrored<int> starts(n + 1), columns(n * per_row);
    Mirrored<double> entries(n * per_row), x(n), y(n);
    for (int row = 0; row < n; row++) {
        starts[row + 1] = (row + 1) * per_row;
        x[row] = sample(row, 50);
    }
    for (int i = 0; i < n * per_row; i++) {
        columns[i] = i % per_row * (n / per_row) + sample(i, n / per_row);
        entries[i] = sample(i + n, 30);
    }

    // The default algorithm is 0 in every release, under different names.
    const auto algorithm = static_cast<cusparseSpMVAlg_t>(0);
    const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t input, output;
    size_t size;
    REQUIRE(cusparseCreate(&handle));
    REQUIRE(cusparseCreateCsr(&matrix, n, n, n * per_row, starts.upload(), columns.upload(),
                              entries.upload(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    REQUIRE(cusparseCreateDnVec(&input, n, x.upload(), CUDA_R_64F));
    REQUIRE(cusparseCreateDnVec(&output, n, y.upload(), CUDA_R_64F));
    REQUIRE(cusparseSpMV_bufferSize(handle, plain, &one, matrix, input, &zero, output, CUDA_R_64F,
                                    algorithm, &size));
    Mirrored<char> workspace(int(size) + 1);
    REQUIRE(cusparseSpMV(handle, plain, &one, matrix, input, &zero, output, CUDA_R_64F, algorithm,
                         workspace.device));
    y.download();
    REQUIRE(cusparseDestroy(handle));

    for (int row = 0; row < n; row++) {
        double sum = 0;
        for (int i = starts[row]; i < starts[row + 1]; i++)
            sum += entries[i] * x[columns[i]];
        expect("y", row, y[row], sum);
    }
}

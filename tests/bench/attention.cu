// Runs FlashAttention's forward kernels on the GPU, and compares them with plain attention.
// kernels.inc has a line RUN(type, head size, is causal) for each object that is linked in.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <cutlass/numeric_types.h>

#include "flash.h"

constexpr int rows = 256;

// The objects call this in place of PyTorch's check, whose first argument is the same.
extern "C" void check_cuda(int error)
{
    if (error) {
        std::printf("CUDA says: %s\n", cudaGetErrorString(cudaError_t(error)));
        std::exit(1);
    }
}

template <class T> T *shared(size_t count)
{
    T *items;
    check_cuda(cudaMallocManaged(&items, count * sizeof(T)));
    for (size_t i = 0; i < count; i++)
        items[i] = T(std::rand() / float(RAND_MAX) * 4 - 2);
    return items;
}

template <class T> double worst_error(const flash::Flash_fwd_params &p)
{
    const T *q = (T *)p.q_ptr, *k = (T *)p.k_ptr, *v = (T *)p.v_ptr, *o = (T *)p.o_ptr;
    double worst = 0;
    for (int i = 0; i < rows; i++) {
        std::vector<double> sums(p.d);
        double total = 0;
        for (int j = 0; j < (p.is_causal ? i + 1 : rows); j++) {
            double score = 0;
            for (int c = 0; c < p.d; c++)
                score += float(q[i * p.d + c]) * float(k[j * p.d + c]);
            double weight = std::exp(score * p.scale_softmax);
            total += weight;
            for (int c = 0; c < p.d; c++)
                sums[c] += weight * float(v[j * p.d + c]);
        }
        for (int c = 0; c < p.d; c++) {
            double error = std::fabs(sums[c] / total - float(o[i * p.d + c]));
            worst = std::isnan(error) ? INFINITY : std::max(worst, error);
        }
    }
    return worst;
}

template <class T, int size, bool is_causal> bool is_right(const char *name)
{
    flash::Flash_fwd_params p = {};
    p.q_ptr = shared<T>(rows * size), p.k_ptr = shared<T>(rows * size);
    p.v_ptr = shared<T>(rows * size), p.o_ptr = shared<T>(rows * size);
    p.softmax_lse_ptr = shared<float>(rows);
    p.rng_state = shared<uint64_t>(2);
    p.q_batch_stride = p.k_batch_stride = p.v_batch_stride = p.o_batch_stride = rows * size;
    p.q_row_stride = p.k_row_stride = p.v_row_stride = p.o_row_stride = size;
    p.q_head_stride = p.k_head_stride = p.v_head_stride = p.o_head_stride = size;
    p.b = p.h = p.h_k = p.h_h_k_ratio = 1;
    p.seqlen_q = p.seqlen_k = p.seqlen_q_rounded = p.seqlen_k_rounded = rows;
    p.d = p.d_rounded = size;
    p.scale_softmax = p.scale_softmax_rp_dropout = 1 / std::sqrt(float(size));
    p.scale_softmax_log2 = p.scale_softmax * M_LOG2E;
    p.p_dropout = p.rp_dropout = 1; // This is the chance of keeping a value.
    p.p_dropout_in_uint8_t = 255;
    p.is_causal = is_causal;
    p.window_size_left = is_causal ? rows : -1;
    p.window_size_right = is_causal ? 0 : -1;
    p.is_seqlens_k_cumulative = true;
    flash::run_mha_fwd_<T, size, is_causal>(p, nullptr);
    check_cuda(cudaDeviceSynchronize());
    double error = worst_error<T>(p);
    std::printf("%s: off by %.4f at most\n", name, error);
    return error < 0.03;
}

int main()
{
    int wrong = 0;
#define RUN(type, size, is_causal)                                                                 \
    wrong += !is_right<cutlass::type, size, is_causal>(#type ", " #size ", " #is_causal);
#include "kernels.inc"
    return wrong;
}

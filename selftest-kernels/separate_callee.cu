// The other half of separate.cu.
__device__ int triangular(int n)
{
    return n * (n + 1) / 2;
}

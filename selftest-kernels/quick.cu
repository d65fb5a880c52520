// The quick set, as one program: starting nvcc and the driver takes longer than these checks do.
#include "arithmetic.cuh"
#include "atomics.cuh"
#include "warps.cuh"

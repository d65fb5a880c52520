"""Stand-ins for the two headers that nvcc adds to every file, where most of its time would go."""

# The attributes are the release's own. The guard of ctype.h keeps libc out.
RUNTIME = """#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#define _CTYPE_H 1
#include "crt/host_defines.h"
typedef unsigned long size_t;
struct uint3 { unsigned x, y, z; };
struct dim3 { unsigned x, y, z; dim3(unsigned x = 1) : x(x), y(1), z(1) {} };
namespace std {
template <class T> T &&move(T &value) { return static_cast<T &&>(value); }
template <class T, class U> T &&forward(U &value) { return static_cast<T &&>(value); }
}
// cudafe++ puts its support for extended lambdas where this type is declared.
struct __device_builtin__ __nv_lambda_preheader_injection {};
[[noreturn]] void exit(int);
void free(void *);
int cudaLaunchKernel(...);
#define BUILTIN extern "C" __device__ __device_builtin__
extern "C" const __device_builtin__ uint3 threadIdx, blockIdx;
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = 0);
extern "C" __host__ __device__ __device_builtin__ int printf(const char *, ...);
extern "C" __host__ __device__ __cudart_builtin__ void __assert_fail(
    const char *, const char *, unsigned, const char *) throw();
#define assert(c) ((c) ? (void)0 : __assert_fail(#c, __FILE__, __LINE__, __PRETTY_FUNCTION__))
BUILTIN void __assume(bool);
BUILTIN void __syncthreads();
BUILTIN void __threadfence();
BUILTIN void __trap();
BUILTIN int __iAtomicAdd(int *, int);
BUILTIN int __iAtomicMax(int *, int);
BUILTIN float __fadd_rn(float, float);
BUILTIN float __fadd_rz(float, float);
BUILTIN float __fmul_rn(float, float);
BUILTIN int __mulhi(int, int);
BUILTIN int __mul24(int, int);
BUILTIN float sinf(float);
BUILTIN float sqrtf(float);
BUILTIN float expf(float);
"""

# These macros pass all their arguments to a function, so the object shows even those parts of the
# stub that the real ones drop.
HOST_RUNTIME = """#pragma once
void keep(...);
#define __specialization_static
#define __cudaLaunchPrologue(count) keep(count)
#define __cudaSetupArg(argument, offset) keep(1, &argument, offset)
#define __cudaSetupArgSimple(argument, offset) keep(2, &argument, offset)
#define __cudaLaunch(...) keep(__VA_ARGS__)
#define __cudaRegisterEntry(handle, function, name, limit) keep(handle, function, #name, limit)
#define __shadow_var(name, variable) #name, &variable
#define __cudaRegisterVariable(...) keep(1, __VA_ARGS__)
#define __cudaRegisterManagedVariable(...) keep(2, __VA_ARGS__)
#define __cudaRegisterBinary(callback) keep(1, callback)
#define __cudaRegisterBinaryAlt(callback) keep(2, callback)
#define ____cudaRegisterLinkedBinary(callback) keep(3, callback)
#define __nv_dummy_param_ref(handle) keep(handle)
static char __nv_init_managed_rt_with_module(void **) { return 1; }
"""

HEADERS = {"include/cuda_runtime.h": RUNTIME, "include/crt/host_runtime.h": HOST_RUNTIME}

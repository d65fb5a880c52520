// Runs each check of a program on each GPU, and prints one line for each:
//
//     result <check> <device> <passed|failed|skipped> <milliseconds> <reason>
//
// src/selftest/selftest.c lists the programs and their checks; a new one needs a row there.
// Everything in this folder is C++14 and keeps to what CUDA 11.0 and 13 both have.
#pragma once

#include <cmath>
#include <cstdio>
#include <cuda_runtime.h>
#include <time.h>

struct Outcome {
    const char *status;
    char reason[300];
};

template <class... Values>
[[noreturn]] void stop(const char *status, const char *format, Values... values)
{
    Outcome outcome = {status, ""};
    snprintf(outcome.reason, sizeof outcome.reason, format, values...);
    throw outcome;
}

inline void require(cudaError_t status, const char *call)
{
    if (status != cudaSuccess)
        stop("failed", "%s from %s", cudaGetErrorName(status), call);
}

// Every CUDA library returns 0 for success.
template <class Status> void require(Status status, const char *call)
{
    if (status != 0)
        stop("failed", "status %d from %s", int(status), call);
}

#define REQUIRE(call) require(call, #call)

// A NaN fails too. The tolerance is relative above 1 and absolute below.
inline void expect(const char *what, int index, double gpu, double cpu, double tolerance = 0)
{
    if (!(std::fabs(gpu - cpu) <= tolerance * std::fmax(1.0, std::fabs(cpu))))
        stop("failed", "wrong result: %s[%d] is %.17g on the GPU and %.17g on the CPU", what, index,
             gpu, cpu);
}

// An array with a copy on each side. It starts as zeroes.
template <class T> struct Mirrored {
    explicit Mirrored(int count) : bytes(count * sizeof(T)), host(new T[count]())
    {
        REQUIRE(cudaMalloc(&device, bytes));
    }
    Mirrored(const Mirrored &) = delete;
    ~Mirrored()
    {
        cudaFree(device);
        delete[] host;
    }
    T &operator[](int index)
    {
        return host[index];
    }
    T *upload()
    {
        REQUIRE(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
        return device;
    }
    void download()
    {
        REQUIRE(cudaGetLastError());
        REQUIRE(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));
    }

    size_t bytes;
    T *host;
    T *device = nullptr;
};

// Repeatable inputs from 0 to limit - 1.
inline int sample(int index, int limit)
{
    return int((unsigned(index + 1) * 2654435761u >> 8) % unsigned(limit));
}

// 90 for compute capability 9.0.
inline int current_architecture()
{
    int device, major, minor;
    REQUIRE(cudaGetDevice(&device));
    REQUIRE(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
    REQUIRE(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
    return major * 10 + minor;
}

struct Check {
    Check(const char *name, void (*body)()) : name(name), body(body), next(first)
    {
        first = this;
    }
    const char *name;
    void (*body)();
    Check *next;
    static Check *first;
};
Check *Check::first = nullptr;

#define CHECK(name)                                                                                \
    static void check_##name();                                                                    \
    static Check registered_##name(#name, check_##name);                                           \
    static void check_##name()

static double milliseconds()
{
    timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void run(const Check &check, int device)
{
    Outcome outcome = {"passed", ""};
    double start = milliseconds();
    try {
        REQUIRE(cudaSetDevice(device));
        REQUIRE(cudaFree(nullptr));
        start = milliseconds();
        check.body();
    } catch (const Outcome &thrown) {
        outcome = thrown;
        // A fault would otherwise fail every later check on this GPU.
        cudaDeviceReset();
    }
    printf("result %s %d %s %.3f %s\n", check.name, device, outcome.status, milliseconds() - start,
           outcome.reason);
    fflush(stdout);
}

int main()
{
    int devices = 0;
    cudaError_t status = cudaGetDeviceCount(&devices);
    if (status != cudaSuccess) {
        printf("%s from cudaGetDeviceCount\n", cudaGetErrorName(status));
        return 1;
    }
    for (int device = 0; device < devices; device++)
        for (const Check *check = Check::first; check; check = check->next)
            run(*check, device);
    return 0;
}

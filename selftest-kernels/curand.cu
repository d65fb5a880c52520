#include "harness.cuh"

#include <curand.h>

// cuRAND's CPU generator gives the same sequence as the GPU's for one seed.
CHECK(curand)
{
    const int count = 4096;
    Mirrored<unsigned> numbers(count);
    static unsigned expected[count];
    curandGenerator_t gpu, cpu;
    REQUIRE(curandCreateGenerator(&gpu, CURAND_RNG_PSEUDO_XORWOW));
    REQUIRE(curandCreateGeneratorHost(&cpu, CURAND_RNG_PSEUDO_XORWOW));
    REQUIRE(curandSetPseudoRandomGeneratorSeed(gpu, 1234));
    REQUIRE(curandSetPseudoRandomGeneratorSeed(cpu, 1234));
    REQUIRE(curandGenerate(gpu, numbers.upload(), count));
    REQUIRE(curandGenerate(cpu, expected, count));
    numbers.download();
    REQUIRE(curandDestroyGenerator(gpu));
    REQUIRE(curandDestroyGenerator(cpu));
    double mean = 0;
    for (int i = 0; i < count; i++) {
        expect("numbers", i, numbers[i], expected[i]);
        mean += numbers[i] / 4294967296.0 / count;
    }
    expect("mean", 0, mean, 0.5, 0.03);
}

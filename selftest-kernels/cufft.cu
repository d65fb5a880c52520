#include "harness.cuh"

#include <cufft.h>

CHECK(cufft)
{
    const int n = 128;
    Mirrored<cufftDoubleComplex> signal(n), spectrum(n);
    for (int i = 0; i < n; i++)
        signal[i].x = sample(i, 100) / 50.0;
    cufftHandle plan;
    REQUIRE(cufftPlan1d(&plan, n, CUFFT_Z2Z, 1));
    REQUIRE(cufftExecZ2Z(plan, signal.upload(), spectrum.upload(), CUFFT_FORWARD));
    spectrum.download();
    REQUIRE(cufftDestroy(plan));
    for (int k = 0; k < n; k++) {
        double real = 0, imaginary = 0;
        for (int i = 0; i < n; i++) {
            double angle = -2 * std::acos(-1.0) * (k * i % n) / n;
            real += signal[i].x * std::cos(angle);
            imaginary += signal[i].x * std::sin(angle);
        }
        expect("real", k, spectrum[k].x, real, 1e-10);
        expect("imaginary", k, spectrum[k].y, imaginary, 1e-10);
    }
}

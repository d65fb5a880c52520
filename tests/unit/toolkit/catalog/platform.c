#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "toolkit/catalog/version.h"

TEST(a_jetson_has_its_own_toolkit_until_cuda_13)
{
    static const char *const cases[][3] = {
        {"linux-sbsa", "# R35 (release), REVISION: 4.1, GCID: 33958178", "linux-aarch64"},
        {"linux-sbsa", "# R36 (release), REVISION: 4.3", "linux-aarch64"},
        {"linux-sbsa", "# R38 (release), REVISION: 2.0", "linux-sbsa"},
        {"linux-sbsa", "", "linux-sbsa"},
        {"linux-x86_64", "# R36 (release)", "linux-x86_64"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(ce_platform_of_machine(cases[i][0], cases[i][1]), cases[i][2]));
}

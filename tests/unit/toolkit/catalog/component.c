#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog/catalog.h"

TEST(a_component_is_found_by_any_of_its_names)
{
    static const char *const cases[][2] = {
        {"cuda_nvcc", "nvcc"},   {"libcublas-dev", "cublas"}, {"cuda-nvml-dev", "nvml"},
        {"CUDNN@9.8", "cudnn"},  {"thrust", "cccl"},          {"libcusparse_lt", "cusparselt"},
        {"nvidia_fs", "driver"},
    };
    struct ce_components known = ce_components_load(arena);
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(ce_component_named(arena, &known, cases[i][0]).name, cases[i][1]));
}

TEST(an_unknown_component_is_installed_only_on_request)
{
    struct ce_components known = ce_components_load(arena);
    struct ce_component component = ce_component_named(arena, &known, "cuda_Next-Thing");
    EXPECT(ce_equal(component.name, "cuda_next_thing"));
    EXPECT(component.profile == CE_PROFILE_REQUEST && !component.aliases.count);
}

TEST(no_name_stands_for_two_components)
{
    struct ce_components known = ce_components_load(arena);
    CE_EACH (component, &known)
        CE_EACH (alias, &component->aliases)
            EXPECT(ce_equal(ce_component_named(arena, &known, *alias).name, component->name));
}

TEST(a_profile_holds_what_its_components_need)
{
    struct ce_components known = ce_components_load(arena);
    CE_EACH (component, &known) {
        CE_EACH (name, &component->needs) {
            struct ce_component need = ce_component_named(arena, &known, *name);
            EXPECT(need.aliases.count && ce_equal(need.name, *name));
            EXPECT(need.profile <= component->profile);
        }
    }
}

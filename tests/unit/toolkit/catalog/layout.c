#include "../../unit.h"

#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/home/store.h"

static bool placed(struct ce_arena *arena, const char *platform_name, const char *component,
                   const char *path, const char *expected)
{
    const struct ce_platform *platform;
    struct ce_error err;
    return ce_platform_find(platform_name, &platform, &err) &&
           ce_equal(ce_layout_place(arena, platform, component, path), expected);
}

TEST(linux_archives_are_placed_as_in_usr_local_cuda)
{
    static const char *const cases[][3] = {
        {"cudart", "lib/libcudart.so", "targets/sbsa-linux/lib/libcudart.so"},
        {"cudart", "lib64/stubs/libcuda.so", "targets/sbsa-linux/lib/stubs/libcuda.so"},
        {"cudart", "include/cuda.h", "targets/sbsa-linux/include/cuda.h"},
        {"cudart", "pkg-config/cudart.pc", "pkgconfig/cudart.pc"},
        {"cudart", "LICENSE", "licenses/cudart/LICENSE"},
        {"nvcc", "nvvm/lib64/libnvvm.so", "nvvm/lib64/libnvvm.so"},
        {"nvcc", "library/x", "library/x"},
        {"nsight_compute", "lib/libQt.so", "nsight-compute/lib/libQt.so"},
        {"nsight_systems", "nsight-systems/2023/nsys", "nsight-systems/2023/nsys"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(placed(arena, "linux-sbsa", cases[i][0], cases[i][1], cases[i][2]));
}

TEST(old_windows_archives_are_placed_as_the_installer_would)
{
    EXPECT(placed(arena, "windows-x86_64", "cublas", "lib/cublas.lib", "lib/x64/cublas.lib"));
    EXPECT(placed(arena, "windows-x86_64", "cublas", "lib/cublas64_11.dll", "bin/cublas64_11.dll"));
    EXPECT(placed(arena, "windows-x86_64", "cublas", "lib/x64/cublas.lib", "lib/x64/cublas.lib"));
}

TEST(a_pkg_config_file_is_made_relative_to_itself)
{
    ce_text_editor *edit = ce_layout_editor_for("pkgconfig/cudart-12.2.pc");
    EXPECT(ce_equal(edit(arena, "cudaroot=/usr/local/cuda\nName: cudart\n"),
                    "cudaroot=${pcfiledir}/..\nName: cudart\n"));
    EXPECT(!ce_layout_editor_for("include/cudart.pc"));
}

static const struct {
    const char *path;
    bool shared, headers, runtime;
} files[] = {
    {"licenses/cublas/LICENSE", true, true, true},
    {"targets/x86_64-linux/include/cublas.h", true, true, false},
    {"targets/x86_64-linux/lib/libcublas.so.12", true, false, true},
    {"targets/x86_64-linux/lib/libcublas_static.a", false, false, false},
    {"targets/x86_64-linux/lib/libculibos.a", true, false, false},
    {"targets/x86_64-linux/lib/stubs/libcublas.so", true, true, false},
    {"include/cublas.h", true, true, false},
    {"lib/x64/cublas.lib", true, true, false},
    {"lib/x64/nvrtc_static.lib", true, false, false},
    {"bin/x64/cublas64_13.dll", true, false, true},
};

TEST(each_subset_keeps_its_files_and_the_licence)
{
    for (size_t i = 0; i < CE_COUNT(files); i++) {
        const char *path = files[i].path;
        EXPECT(ce_store_keeps(&(struct ce_archive){0}, path));
        EXPECT(ce_store_keeps(&(struct ce_archive){.without_static = true}, path) ==
               files[i].shared);
        EXPECT(ce_store_keeps(&(struct ce_archive){.subset = CE_SUBSET_HEADERS}, path) ==
               files[i].headers);
        EXPECT(ce_store_keeps(&(struct ce_archive){.subset = CE_SUBSET_RUNTIME}, path) ==
               files[i].runtime);
    }
}

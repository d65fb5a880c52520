/* The table of sources. No other file knows which sources exist. */
#include "conda/conda.h"
#include "installer/installer.h"
#include "nvidia/nvidia.h"
#include "pypi/pypi.h"

/* The order is the default of CUDAENV_SOURCES. */
static const struct ce_source *const table[] = {
    &ce_source_installer,
    &ce_source_nvidia,
    &ce_source_conda,
    &ce_source_pypi,
};

const struct ce_source *ce_source_at(size_t index)
{
    return index < CE_COUNT(table) ? table[index] : NULL;
}

const struct ce_source *ce_source_of_installers(void)
{
    return &ce_source_installer;
}

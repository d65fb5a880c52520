/* The source "nvidia": NVIDIA's redistributable archives, and its installers before 11.4.2. */
#ifndef CUDAENV_TOOLKIT_SOURCE_NVIDIA_NVIDIA_H
#define CUDAENV_TOOLKIT_SOURCE_NVIDIA_NVIDIA_H

#include "cudaenv/toolkit/source.h"

extern const struct ce_source ce_source_nvidia;

#endif

// @opening
#ifndef MODEL_GPUSIM_H
#define MODEL_GPUSIM_H

#include <stdint.h>

struct CUstream_st;

#ifdef __cplusplus
extern "C" {
#endif

// @interfaces
#ifdef __cplusplus
}
#endif

#endif

// ======== The kernels ========
#include <cuda_runtime.h>

#ifdef __NVCC__
#pragma nv_diag_suppress 177, 550 // not every model uses all that is declared
#endif

// @kernels
// ======== The host ========
#include <initializer_list>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace MODEL_host {
// @library

// @calls
} // namespace MODEL_host

#ifdef GPUSIM_MAIN
// @main
#endif

// Refuses a kernel that its target could not run, before a compiler spends time on it.
#ifndef GS_DRIVER_KERNEL_LIMITS_H
#define GS_DRIVER_KERNEL_LIMITS_H

#include "codegen/ir.h"

void gs_check_kernel_limits(gs_program *program, bool is_cuda);

#endif

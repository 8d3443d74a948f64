// Refuses a kernel that its target could not run, before a compiler spends time on it.
#ifndef GS_ENGINE_NATIVE_KERNEL_LIMITS_H
#define GS_ENGINE_NATIVE_KERNEL_LIMITS_H

#include "codegen/ir/ir.h"

void gs_check_kernel_limits(gs_program *program, bool is_cuda);

#endif

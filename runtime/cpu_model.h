// Which processor this is.
#ifndef GS_RUNTIME_CPU_MODEL_H
#define GS_RUNTIME_CPU_MODEL_H

#include "runtime/runtime.h"

typedef struct gs_cpu_model {
  char name[256];
  // All that -march=native depends on: machines that share a home folder need kernels of their own.
  char *identity; // for free()
} gs_cpu_model;

bool gs_cpu_model_read(gs_cpu_model *model, gs_status *status);

#endif

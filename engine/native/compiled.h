// What `evaluate` and `emit` of the module "gpusim.native.compiler" make.
#ifndef GS_ENGINE_NATIVE_COMPILED_H
#define GS_ENGINE_NATIVE_COMPILED_H

#include "codegen/schedule/schedule.h"
#include "runtime/runtime.h"

#define GS_COMPILED "gpusim.Compiled"
typedef struct gs_compiled {
  gs_context context;
  gs_program *program;
  gs_schedule schedule;
  gs_unit unit;
} gs_compiled;

#endif

#include "codegen/ir/reducer_kinds.h"

#define INFO(id, name, ...) {#name, __VA_ARGS__},
const gs_reducer_info gs_reducer_kinds[GS_REDUCER_KIND_COUNT] = {GS_REDUCER_KINDS(INFO)};

#include "engine/native/kernel_limits.h"

#include <inttypes.h>
#include <sys/resource.h>

enum {
  GPU_LOCAL_BYTES = 512 << 10,
  THREAD_STACK_BYTES = 2 << 20, // what a thread gets where the stack has no limit
  SPARE_STACK_BYTES = 256 << 10,
  // CUDA passes 32,764 bytes to a kernel, of which the launch's own description takes a few.
  MOST_ARGUMENT_WORDS = 4000,
  WORDS_A_REDUCER = 5,
};

static int64_t cpu_local_bytes(void) {
  struct rlimit stack;
  bool is_limited = getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur != RLIM_INFINITY;
  int64_t bytes = is_limited ? (int64_t)stack.rlim_cur : THREAD_STACK_BYTES;
  return bytes / 2 > SPARE_STACK_BYTES ? bytes - SPARE_STACK_BYTES : bytes / 2;
}

// `borrowed` are those of a function's caller.
static int64_t local_bytes(gs_program *program, gs_region *region, gs_slots borrowed) {
  bool *is_used = gs_ir_used_locals(program, region);
  GS_EACH(slot, borrowed) is_used[*slot] = false;
  int64_t bytes = 0;
  for (int i = 0; i < program->locals.count; i++) {
    gs_type type = program->locals.items[i].type;
    int size = type == GS_BOOL ? 1 : type == GS_F64 || type == GS_I64 ? 8 : 4;
    if (is_used[i]) bytes += (int64_t)program->locals.items[i].length * size;
  }
  return bytes;
}

static void check_local_memory(gs_program *program, bool is_cuda) {
  int64_t bytes = local_bytes(program, program->body, (gs_slots){0});
  int64_t most = is_cuda ? GPU_LOCAL_BYTES : cpu_local_bytes();
  GS_EACH(function, program->functions)
    bytes += local_bytes(program, function->body, function->lists);
  if (bytes <= most) return;
  gs_throw(program->context,
           "the stacks and lists of one sample of '%s' take %" PRId64 " KiB, but %s %" PRId64
           " KiB; lower their capacity or length, or use narrower types",
           program->name, bytes >> 10,
           is_cuda ? "a GPU thread has" : "a thread's stack (ulimit -s) leaves", most >> 10);
}

void gs_check_kernel_limits(gs_program *program, bool is_cuda) {
  check_local_memory(program, is_cuda);
  int params = program->params.count, arrays = program->arrays.count;
  int reducers = program->reducers.count;
  if (is_cuda && params + arrays + WORDS_A_REDUCER * reducers > MOST_ARGUMENT_WORDS)
    gs_throw(program->context,
             "'%s' uses %d params, %d arrays and %d reducers, but a GPU kernel takes %d arguments, "
             "with a reducer counting as %d; gather them in arrays, or in a reducer's `shape`",
             program->name, params, arrays, reducers, MOST_ARGUMENT_WORDS, WORDS_A_REDUCER);
}

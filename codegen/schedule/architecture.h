// The limits of each GPU architecture, so that a kernel can be made and judged without a GPU.
#ifndef GS_CODEGEN_SCHEDULE_ARCHITECTURE_H
#define GS_CODEGEN_SCHEDULE_ARCHITECTURE_H

// All for one multiprocessor.
typedef struct gs_architecture {
  int number, warps, blocks, shared_kibibytes;
} gs_architecture;

// By a name such as "sm_90"; NULL for an unknown one.
const gs_architecture *gs_architecture_named(const char *name);
// What the driver keeps for itself in each block's shared memory.
int gs_reserved_shared_bytes(const gs_architecture *limits);
// The most shared memory that one block can have, in bytes; 0 for an unknown `arch`.
int gs_cuda_shared_limit(const char *arch);
// The most threads on one multiprocessor; 0 likewise.
int gs_cuda_thread_limit(const char *arch);

#endif

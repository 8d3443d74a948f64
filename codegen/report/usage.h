// What a compiled kernel needs of a GPU, and how many of its threads therefore fit.
#ifndef GS_CODEGEN_REPORT_USAGE_H
#define GS_CODEGEN_REPORT_USAGE_H

#include "codegen/schedule/architecture.h"

#include <stdbool.h>

typedef enum gs_limit {
  GS_LIMIT_REGISTERS = 1,
  GS_LIMIT_SHARED_MEMORY = 2,
  GS_LIMIT_BLOCK_SIZE = 4, // no more blocks of this size fit, whatever they need
} gs_limit;

typedef struct gs_kernel_usage {
  int registers, spill_bytes, stack_bytes, shared_bytes;
  double occupancy; // from 0 to 1
  int limits;       // those that keep it below 1
} gs_kernel_usage;

// Sets all but the occupancy and its limits. False if the log has no such kernel.
bool gs_read_ptxas_log(const char *log, const char *kernel, gs_kernel_usage *usage);
// Sets the occupancy, which is 0 if not even one block fits, and what limits it.
void gs_find_occupancy(const gs_architecture *limits, int block, gs_kernel_usage *usage);
// Lowers the registers and shared memory that limit `usage`, just until its occupancy rises. False
// if they alone cannot make it.
bool gs_next_occupancy(const gs_architecture *limits, int block, gs_kernel_usage *usage);

#endif

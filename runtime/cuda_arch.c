#include "runtime/cuda_arch.h"

#include "runtime/status.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
  WARP_THREADS = 32,
  BLOCK_THREADS = 1024,
  PARTITIONS = 4, // of a multiprocessor; a warp's registers lie in one of them
  PARTITION_REGISTERS = 16384,
  REGISTER_GRANULE = 256,
};

// All for one multiprocessor.
typedef struct architecture {
  int number, warps, blocks, shared_kibibytes;
} architecture;

static const architecture ARCHITECTURES[] = {
    {70, 64, 32, 96},   {72, 64, 32, 96},   {75, 32, 16, 64},   {80, 64, 32, 164},
    {86, 48, 16, 100},  {87, 48, 16, 164},  {88, 48, 16, 100},  {89, 48, 24, 100},
    {90, 64, 32, 228},  {100, 64, 32, 228}, {101, 48, 24, 228}, {103, 64, 32, 228},
    {110, 48, 24, 228}, {120, 48, 24, 100}, {121, 48, 24, 100},
};

int gs_cuda_arch_number(const char *arch) {
  if (strncmp(arch, "sm_", 3) != 0 || !isdigit((unsigned char)arch[3])) return 0;
  char *end;
  long number = strtol(arch + 3, &end, 10);
  if (*end == 'a' || *end == 'f') end++;
  return *end == '\0' && number < 1000 ? (int)number : 0;
}

static const architecture *find_architecture(const char *arch) {
  int number = gs_cuda_arch_number(arch);
  for (int i = 0; i < GS_COUNT(ARCHITECTURES); i++)
    if (ARCHITECTURES[i].number == number) return &ARCHITECTURES[i];
  return NULL;
}

// What the driver keeps for itself in each block's shared memory.
static int reserved_shared_bytes(const architecture *limits) {
  return limits->number >= 80 ? 1024 : 0;
}

int gs_cuda_shared_limit(const char *arch) {
  const architecture *limits = find_architecture(arch);
  return limits ? limits->shared_kibibytes * 1024 - reserved_shared_bytes(limits) : 0;
}

int gs_cuda_thread_limit(const char *arch) {
  const architecture *limits = find_architecture(arch);
  return limits ? limits->warps * WARP_THREADS : 0;
}

static int round_up(int value, int granule) {
  return (value + granule - 1) / granule * granule;
}

static int least(int a, int b) {
  return a < b ? a : b;
}

static int blocks_by_registers(int registers, int block) {
  int warp_registers = round_up(registers * WARP_THREADS, REGISTER_GRANULE);
  if (warp_registers == 0) return INT_MAX;
  int warps = PARTITION_REGISTERS / warp_registers;
  return PARTITIONS * warps * WARP_THREADS / round_up(block, WARP_THREADS);
}

static int blocks_by_shared_memory(const architecture *limits, int bytes) {
  int taken = round_up(bytes + reserved_shared_bytes(limits), limits->number >= 80 ? 128 : 256);
  return taken == 0 ? INT_MAX : limits->shared_kibibytes * 1024 / taken;
}

bool gs_cuda_arch_occupancy(const char *arch, int block, gs_kernel_usage *usage,
                            gs_status *status) {
  const architecture *limits = find_architecture(arch);
  if (!limits) {
    gs_status_set(status, "unknown architecture '%s': choose one of", arch);
    for (int i = 0; i < GS_COUNT(ARCHITECTURES); i++)
      gs_status_append(status, " sm_%d", ARCHITECTURES[i].number);
    return false;
  }
  if (block < 1 || block > BLOCK_THREADS)
    return GS_FAIL(status, "a block cannot have %d threads: choose from 1 to %d", block,
                   BLOCK_THREADS);
  int block_warps = round_up(block, WARP_THREADS) / WARP_THREADS;
  int by_size = least(limits->blocks, limits->warps / block_warps);
  int by_registers = blocks_by_registers(usage->registers, block);
  int by_shared_memory = blocks_by_shared_memory(limits, usage->shared_bytes);
  int blocks = least(by_size, least(by_registers, by_shared_memory));
  usage->occupancy = (double)(blocks * block_warps) / limits->warps;
  usage->limits = 0;
  if (blocks * block_warps == limits->warps) return true;
  if (blocks == by_registers) usage->limits |= GS_LIMIT_REGISTERS;
  if (blocks == by_shared_memory) usage->limits |= GS_LIMIT_SHARED_MEMORY;
  if (blocks == by_size) usage->limits |= GS_LIMIT_BLOCK_SIZE;
  return true;
}

bool gs_cuda_next_occupancy(const char *arch, int block, gs_kernel_usage *usage) {
  const architecture *limits = find_architecture(arch);
  if (!limits || !usage->limits || usage->limits & GS_LIMIT_BLOCK_SIZE) return false;
  int blocks = least(blocks_by_registers(usage->registers, block),
                     blocks_by_shared_memory(limits, usage->shared_bytes));
  while (blocks_by_registers(usage->registers, block) <= blocks) usage->registers--;
  while (blocks_by_shared_memory(limits, usage->shared_bytes) <= blocks) usage->shared_bytes--;
  gs_status status;
  return gs_cuda_arch_occupancy(arch, block, usage, &status);
}

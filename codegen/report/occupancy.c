#include "codegen/report/usage.h"

#include <limits.h>

enum {
  WARP_THREADS = 32,
  PARTITIONS = 4, // of a multiprocessor; a warp's registers lie in one of them
  PARTITION_REGISTERS = 16384,
  REGISTER_GRANULE = 256,
};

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

static int blocks_by_shared_memory(const gs_architecture *limits, int bytes) {
  int taken = round_up(bytes + gs_reserved_shared_bytes(limits), limits->number >= 80 ? 128 : 256);
  return taken == 0 ? INT_MAX : limits->shared_kibibytes * 1024 / taken;
}

void gs_find_occupancy(const gs_architecture *limits, int block, gs_kernel_usage *usage) {
  int block_warps = round_up(block, WARP_THREADS) / WARP_THREADS;
  int by_size = least(limits->blocks, limits->warps / block_warps);
  int by_registers = blocks_by_registers(usage->registers, block);
  int by_shared_memory = blocks_by_shared_memory(limits, usage->shared_bytes);
  int blocks = least(by_size, least(by_registers, by_shared_memory));
  usage->occupancy = (double)(blocks * block_warps) / limits->warps;
  usage->limits = 0;
  if (blocks * block_warps == limits->warps) return;
  if (blocks == by_registers) usage->limits |= GS_LIMIT_REGISTERS;
  if (blocks == by_shared_memory) usage->limits |= GS_LIMIT_SHARED_MEMORY;
  if (blocks == by_size) usage->limits |= GS_LIMIT_BLOCK_SIZE;
}

bool gs_next_occupancy(const gs_architecture *limits, int block, gs_kernel_usage *usage) {
  if (!usage->limits || usage->limits & GS_LIMIT_BLOCK_SIZE) return false;
  int blocks = least(blocks_by_registers(usage->registers, block),
                     blocks_by_shared_memory(limits, usage->shared_bytes));
  while (blocks_by_registers(usage->registers, block) <= blocks) usage->registers--;
  while (blocks_by_shared_memory(limits, usage->shared_bytes) <= blocks) usage->shared_bytes--;
  gs_find_occupancy(limits, block, usage);
  return true;
}

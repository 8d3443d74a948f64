#include "codegen/schedule/architecture.h"

#include "support/arch_name.h"
#include "support/context.h"

enum { WARP_THREADS = 32 };

static const gs_architecture ARCHITECTURES[] = {
    {70, 64, 32, 96},   {72, 64, 32, 96},   {75, 32, 16, 64},   {80, 64, 32, 164},
    {86, 48, 16, 100},  {87, 48, 16, 164},  {88, 48, 16, 100},  {89, 48, 24, 100},
    {90, 64, 32, 228},  {100, 64, 32, 228}, {101, 48, 24, 228}, {103, 64, 32, 228},
    {110, 48, 24, 228}, {120, 48, 24, 100}, {121, 48, 24, 100},
};

const gs_architecture *gs_architecture_named(const char *name) {
  int number = gs_cuda_arch_number(name);
  for (int i = 0; i < GS_COUNT(ARCHITECTURES); i++)
    if (ARCHITECTURES[i].number == number) return &ARCHITECTURES[i];
  return NULL;
}

int gs_reserved_shared_bytes(const gs_architecture *limits) {
  return limits->number >= 80 ? 1024 : 0;
}

int gs_cuda_shared_limit(const char *arch) {
  const gs_architecture *limits = gs_architecture_named(arch);
  return limits ? limits->shared_kibibytes * 1024 - gs_reserved_shared_bytes(limits) : 0;
}

int gs_cuda_thread_limit(const char *arch) {
  const gs_architecture *limits = gs_architecture_named(arch);
  return limits ? limits->warps * WARP_THREADS : 0;
}

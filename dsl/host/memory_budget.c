#include "dsl/host/memory_budget.h"

#include <lauxlib.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_COUNTED_BYTES = 16 << 20 };
static const char RESERVATIONS[] = "gpusim.memory"; // in the registry: value, weakly -> its bytes

// The number after `label` at the start of a line, or NaN.
static double read_figure(const char *path, const char *label) {
  FILE *file = fopen(path, "re");
  if (!file) return NAN;
  double figure = NAN;
  for (char line[256], *end; isnan(figure) && fgets(line, sizeof line, file);) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    figure = strtod(line + strlen(label), &end);
    if (end == line + strlen(label)) figure = NAN;
  }
  fclose(file);
  return figure;
}

// A limit may be set on any group above the process's own.
static double lowest_limit(const char *root, const char *folder, char *group, const char *name) {
  double lowest = INFINITY;
  for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
    *end = '\0';
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s/%s", root, folder, group, name) < PATH_MAX)
      lowest = fmin(lowest, read_figure(path, ""));
  }
  return lowest;
}

double gs_memory_group_limit(const char *listing, const char *root) {
  static const char version_1[] = ":memory:", version_2[] = "0::";
  double limit = INFINITY;
  FILE *file = fopen(listing, "re");
  if (!file) return limit;
  for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
    char *old = strstr(line, version_1);
    if (old)
      limit = fmin(limit,
                   lowest_limit(root, "/memory", old + strlen(version_1), "memory.limit_in_bytes"));
    else if (strncmp(line, version_2, strlen(version_2)) == 0)
      limit = fmin(limit, lowest_limit(root, "", line + strlen(version_2), "memory.max"));
  }
  fclose(file);
  return limit;
}

// What is free counts with what the process has touched already, which is mostly its arrays.
static double memory_within_reach(void) {
  double free_and_own = read_figure("/proc/meminfo", "MemAvailable:") +
                        fmax(0, read_figure("/proc/self/status", "RssAnon:"));
  double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  return fmin(fmin(installed, 1024 * free_and_own),
              gs_memory_group_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}

static void push_reservations(lua_State *L) {
  if (luaL_getsubtable(L, LUA_REGISTRYINDEX, RESERVATIONS)) return;
  lua_newtable(L);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

static double reserved_bytes(lua_State *L) {
  double total = 0;
  push_reservations(L);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) total += lua_tonumber(L, -1);
  lua_pop(L, 1);
  return total;
}

const char *gs_memory_reserve(lua_State *L, int index, double bytes) {
  if (bytes < LEAST_COUNTED_BYTES) return NULL;
  index = lua_absindex(L, index);
  // A finalised array leaves a weak table only in the cycle after.
  for (int cycles = 0; reserved_bytes(L) + bytes > memory_within_reach(); cycles++) {
    if (cycles < 2) {
      lua_gc(L, LUA_GCCOLLECT);
      continue;
    }
    char reason[128];
    double others = reserved_bytes(L) / 0x1p30;
    int length = snprintf(reason, sizeof reason, "this machine has %.4g GiB for this process",
                          memory_within_reach() / 0x1p30);
    if (others > 0)
      snprintf(reason + length, sizeof reason - (size_t)length, ", and other arrays take %.4g GiB",
               others);
    return lua_pushstring(L, reason);
  }
  push_reservations(L);
  lua_pushvalue(L, index);
  lua_pushnumber(L, bytes);
  lua_rawset(L, -3);
  lua_pop(L, 1);
  return NULL;
}

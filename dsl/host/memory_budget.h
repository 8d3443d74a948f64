// Linux promises more memory than it has, and later swaps or kills. So large arrays are counted
// against what the process can really get.
#ifndef GS_DSL_HOST_MEMORY_BUDGET_H
#define GS_DSL_HOST_MEMORY_BUDGET_H

#include <lua.h>

// Counts `bytes` for the value at `index` for as long as that lives. Returns NULL, or why they do
// not fit, which it then pushes.
const char *gs_memory_reserve(lua_State *L, int index, double bytes);

// The lowest limit of the control groups that `listing`, such as /proc/self/cgroup, names under
// `root`; infinity if none has one. Slurm and containers set these.
double gs_memory_group_limit(const char *listing, const char *root);

#endif

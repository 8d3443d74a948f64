// The memory limits of control groups, on a made-up tree of them.
#include "dsl/host/memory_budget.h"
#include "runtime/files.h"
#include "tests/unit/host_check.h"

static void test_group_limits(lua_State *L) {
  (void)L;
  CHECK(gs_folder_make(&(gs_path){"root/job/step"}) &&
        gs_folder_make(&(gs_path){"root/memory/old"}));
  WRITE_FILE("root/job/step/memory.max", "max\n");
  WRITE_FILE("listing", "0::/job/step\n");
  CHECK(isinf(gs_memory_group_limit("listing", "root")));
  CHECK(isinf(gs_memory_group_limit("absent", "root")));

  WRITE_FILE("root/job/memory.max", "4000\n");
  CHECK_NEAR(gs_memory_group_limit("listing", "root"), 4000, 0);
  WRITE_FILE("root/memory.max", "3000\n"); // as a container sees its own group
  CHECK_NEAR(gs_memory_group_limit("listing", "root"), 3000, 0);

  WRITE_FILE("root/memory/old/memory.limit_in_bytes", "2000\n");
  WRITE_FILE("listing", "5:cpuset:/job\n4:memory:/old\n");
  CHECK_NEAR(gs_memory_group_limit("listing", "root"), 2000, 0);
}

int main(void) {
  in_scratch_folder(test_group_limits, NULL);
  return 0;
}

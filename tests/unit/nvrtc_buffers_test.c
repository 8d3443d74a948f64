// Buffers and submissions on the mock GPU, whose memory is the host's.
#include "driver/api/state.h"
#include "engine/native/device.h"
#include "tests/unit/device_checks.h"

#include <dlfcn.h>
#include <lauxlib.h>

enum { SKIPPED = 77 };

static double first_cell(const gs_buffer *buffer) {
  gs_status status;
  double cell = 0;
  CHECK_DONE(gs_device_download(gs_buffer_device(buffer), &cell, gs_buffer_address(buffer),
                                sizeof cell, &status));
  return cell;
}

static gs_device *push_device(lua_State *L) {
  CHECK(!luaL_dostring(L, "return (require('gpusim.native.devices').open_device('cuda'))"));
  return gs_device_argument(L, -1);
}

// Does what a kernel would that adds to the first cell.
static void add_on(lua_State *L, gs_device *device, gs_array *array, double amount) {
  gs_status status;
  gs_address address = gs_array_on_device(L, device, array, GS_UPDATES);
  double cell = 0;
  CHECK_DONE(gs_device_download(device, &cell, address, sizeof cell, &status));
  cell += amount;
  CHECK_DONE(gs_device_upload(device, address, &cell, sizeof cell, &status));
}

static void test_a_held_buffer_stays_as_it_was(void) {
  lua_State *L = gs_state_new();
  gs_device *device = push_device(L);
  gs_array *array = gs_array_push(L, GS_ELEMENT_F64, 1, &(int64_t){1});
  CHECK(!gs_array_hold_buffer(array));
  add_on(L, device, array, 1);
  gs_buffer *first = gs_array_hold_buffer(array);
  CHECK(gs_array_on_device(L, device, array, GS_READS) == gs_buffer_address(first));
  add_on(L, device, array, 2);
  gs_buffer *second = gs_array_hold_buffer(array);
  *(double *)gs_array_write(L, array) += 4;
  CHECK(!gs_array_hold_buffer(array));
  gs_address sent = gs_array_on_device(L, device, array, GS_READS);
  CHECK(gs_array_on_device(L, device, array, GS_UPDATES) == sent); // nobody holds this one
  gs_buffer *third = gs_array_hold_buffer(array);
  lua_close(L);
  CHECK_NEAR(first_cell(first), 1, 0);
  CHECK_NEAR(first_cell(second), 3, 0);
  CHECK_NEAR(first_cell(third), 7, 0);
  gs_buffer_release(first);
  gs_buffer_release(second);
  gs_buffer_release(third);
}

static void test_an_array_moves_between_devices(void) {
  lua_State *L = gs_state_new();
  gs_device *devices[] = {push_device(L), push_device(L)};
  gs_array *array = gs_array_push(L, GS_ELEMENT_F64, 1, &(int64_t){1});
  for (int turn = 0; turn < 4; turn++) {
    add_on(L, devices[turn % 2], array, 1 << turn);
    gs_buffer *buffer = gs_array_hold_buffer(array);
    CHECK(gs_buffer_device(buffer) == devices[turn % 2]);
    gs_buffer_release(buffer);
  }
  CHECK_NEAR(*(const double *)gs_array_read(L, array), 15, 0);
  lua_close(L);
}

static void test_each_submission_has_its_own_answer(void) {
  gs_status status;
  gs_device *device = gs_device_open(GS_DEVICE_CUDA, 0, (gs_warner){0}, &status);
  CHECK_DONE(device);
  gs_address address;
  gs_buffer *buffer = new_buffer(device, 1, &address);
  gs_submission *queued[3];
  for (int i = 0; i < GS_COUNT(queued); i++) {
    CHECK_DONE(queued[i] = gs_submission_new(device, 1, &status));
    CHECK_DONE(gs_submission_begin(queued[i], &status));
    CHECK_DONE(gs_device_fill(device, address, &"abc"[i], 1, 1, &status));
    CHECK_DONE(gs_submission_end(queued[i], &(gs_byte_range){address, 1}, 1, &status));
  }
  gs_device_close(device);
  for (int i = 0; i < 2; i++) { // the last is abandoned
    double seconds = 0;
    const char *answer = gs_submission_wait(queued[i], &seconds, &status);
    CHECK_DONE(answer);
    CHECK_INT(*answer, 'a' + i);
  }
  for (int i = GS_COUNT(queued); i-- > 0;) gs_submission_free(queued[i]);
  gs_buffer_release(buffer);
}

int main(void) {
  gs_path path;
  CHECK(gs_path_join(&path, getenv("GPUSIM_BUILD_DIR"), "tests/mocks/libcuda.so.1"));
  // The runtime asks for the driver by that name, and so gets the one that is loaded.
  void *mock = dlopen(path.text, RTLD_NOW);
  if (!mock) return SKIPPED;
  int (*held)(void) = (int (*)(void))dlsym(mock, "mock_held");
  test_a_held_buffer_stays_as_it_was();
  CHECK_INT(held(), 0);
  test_an_array_moves_between_devices();
  CHECK_INT(held(), 0);
  test_each_submission_has_its_own_answer();
  CHECK_INT(held(), 0);
  return 0;
}

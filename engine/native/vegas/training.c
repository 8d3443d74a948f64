// Runs templates/common/vegas_training.h on a trainer's arrays, on the host or on a GPU.
#include "templates/cpu/team.h"

#include "engine/native/device.h"
#include "engine/native/modules.h"
#include "engine/native/template_source.h"
#include "templates/common/vegas_training.h"

#define KERNELS "gpusim.VegasKernels"
enum { TRAINER = 1, TEAM_SIZE = 1024 };

typedef struct kernels {
  gs_device *device;
  gs_module *module;
  gs_kernel *pool, *train;
} kernels;

static int release_kernels(lua_State *L) {
  kernels *k = lua_touserdata(L, 1);
  if (k->module) gs_module_free(k->module);
  return 0;
}

static int load_kernels(lua_State *L) {
  gs_device *device = gs_device_argument(L, 1);
  gs_unit unit = {.source = gs_push_cuda_template(L, "templates/cuda/kernel_vegas.cuh")};
  kernels *k = gs_new_userdata(L, sizeof *k, KERNELS, release_kernels);
  bool cached = false;
  gs_status status;
  *k = (kernels){device, .module = gs_module_load(device, unit, &cached, &status)};
  if (k->module) k->pool = gs_module_kernel(k->module, "gs_pool", TEAM_SIZE, 0, &status);
  if (k->pool) k->train = gs_module_kernel(k->module, "gs_train", TEAM_SIZE, 0, &status);
  if (!k->train) gs_native_fail(L, status.message);
  lua_pushboolean(L, cached);
  return 2;
}

// Without a device, that is on the host.
static void *place(lua_State *L, gs_device *device, gs_array *array, gs_access access) {
  if (!device)
    return access == GS_READS ? (void *)gs_array_read(L, array) : gs_array_write(L, array);
  gs_word word = {gs_array_on_device(L, device, array, access)};
  return word.bytes;
}

static void *place_field(lua_State *L, gs_device *device, const char *name, gs_access access) {
  return place(L, device, gs_array_field_of(L, TRAINER, name), access);
}

static double number_field(lua_State *L, const char *name) {
  lua_getfield(L, TRAINER, name);
  double number = luaL_checknumber(L, -1);
  lua_pop(L, 1);
  return number;
}

static gs_training read_trainer(lua_State *L, gs_device *device) {
  const int64_t *shape = gs_array_field_of(L, TRAINER, "pooled")->shape;
  lua_getfield(L, TRAINER, "starts_fine");
  bool starts_fine = lua_toboolean(L, -1);
  return (gs_training){
      .map = place_field(L, device, "table", GS_UPDATES),
      .rests = place_field(L, device, "rests", GS_UPDATES),
      .pooled = place_field(L, device, "pooled", GS_UPDATES),
      .scratch = place_field(L, device, "scratch", GS_UPDATES),
      .state = place_field(L, device, "state", GS_UPDATES),
      .notes = place_field(L, device, "notes", GS_UPDATES),
      .spacings = place_field(L, device, "spacings", GS_READS),
      .alpha = number_field(L, "alpha"),
      .narrowest = number_field(L, "narrowest"),
      .dim = (int)shape[0],
      .bins = (int)shape[1],
      .spacings_an_axis = (int)gs_array_field_of(L, TRAINER, "spacings")->shape[1],
      .points = (int)number_field(L, "points"),
      .done = (int)number_field(L, "done"),
      .warmup = (int)number_field(L, "warmup"),
      .most = (int)number_field(L, "most"),
      .starts_fine = starts_fine,
  };
}

static int train(lua_State *L) {
  const kernels *k = luaL_testudata(L, 3, KERNELS);
  gs_array *squares = gs_array_argument(L, 2);
  gs_training t = read_trainer(L, k ? k->device : NULL);
  t.squares = place(L, k ? k->device : NULL, squares, GS_READS);
  gs_status status;
  if (!k) {
    for (int axis = 0; axis < t.dim; axis++) gs_pool_axis(&t, axis);
    for (int axis = 0; axis < t.dim; axis++) gs_train_axis(&t, axis);
  } else if (!gs_kernel_launch(k->pool, t.dim, &t, sizeof t, &status) ||
             !gs_kernel_launch(k->train, t.dim, &t, sizeof t, &status)) {
    gs_native_fail(L, status.message);
  }
  return 0;
}

static int take_notes(lua_State *L) {
  gs_training t = read_trainer(L, NULL);
  for (int axis = 0; axis < t.dim; axis++) {
    gs_weigh_floats(&t, axis, NULL);
    gs_note_widest(&t, axis);
  }
  return 0;
}

static int grade_map(lua_State *L) {
  gs_array *map = gs_array_argument(L, 1);
  gs_training t = {.map = gs_array_write(L, map),
                   .rests = gs_array_write(L, gs_array_argument(L, 2)),
                   .bins = (int)map->shape[1] - 1};
  gs_refinement how = {.group = 1, .alpha = 1, .power = 1, .narrowest = luaL_checknumber(L, 3)};
  double *scratch = lua_newuserdatauv(L, GS_SCRATCH_A_BIN * map->shape[1] * sizeof *scratch, 0);
  for (int axis = 0; axis < map->shape[0]; axis++)
    gs_refine_axis(gs_axis_of(&t, axis), NULL, how, scratch);
  return 0;
}

static int copy_on(lua_State *L) {
  gs_device *device = gs_device_argument(L, 1);
  gs_array *to = gs_array_argument(L, 2);
  gs_address from = gs_array_on_device(L, device, gs_array_argument(L, 3), GS_READS);
  gs_status status;
  if (!gs_device_copy(device, gs_array_on_device(L, device, to, GS_OVERWRITES), from, to->size,
                      &status))
    gs_native_fail(L, status.message);
  return 0;
}

const luaL_Reg gs_vegas_training_functions[] = {
    {"load_kernels", load_kernels}, {"train", train},     {"take_notes", take_notes},
    {"grade_map", grade_map},       {"copy_on", copy_on}, {0},
};

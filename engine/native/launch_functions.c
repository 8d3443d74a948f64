// Loads a compiled program onto a device, and turns a launch's Lua table into its arguments.
#include "engine/native/compiled.h"
#include "engine/native/device.h"
#include "engine/native/launch.h"
#include "engine/native/modules.h"
#include "support/stop.h"
#include "templates/common/stratum.h"

#include <string.h>

#define KERNEL "gpusim.Kernel"
#define PENDING "gpusim.Pending"
enum { JOB = 2 };

// An output that comes back with a launch's answer, unless it has changed again by then.
typedef struct returned_output {
  int output;
  const gs_array *array;
  int64_t writes;
} returned_output;

// A launch that has been submitted. Its user value holds the kernel, and the job with its arrays.
typedef struct pending {
  const gs_launcher *launcher;
  gs_launch_slot *slot; // NULL once it has been waited for
  gs_logs logs;
  returned_output returned[GS_MOST_RETURNED];
} pending;

static int release_kernel(lua_State *L) {
  gs_launcher_close(lua_touserdata(L, 1));
  return 0;
}

// Lua finalises it before its kernel, which is older.
static int release_pending(lua_State *L) {
  pending *launch = lua_touserdata(L, 1);
  if (launch->slot) launch->slot->is_taken = false;
  launch->slot = NULL;
  return 0;
}

static int load(lua_State *L) {
  gs_device *device = gs_device_argument(L, 1);
  const gs_compiled *compiled = luaL_checkudata(L, 2, GS_COMPILED);
  const char *name = luaL_checkstring(L, 3);
  gs_stop stop = {.patience = lua_touserdata(L, 4)};
  gs_unit unit = compiled->unit;
  unit.stop = &stop;
  gs_launcher *l = gs_new_userdata(L, sizeof *l, KERNEL, release_kernel);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  *l = (gs_launcher){device, compiled->program, .schedule = compiled->schedule};
  bool cached = false;
  gs_status status;
  if (!gs_launcher_open(l, unit, name, &cached, &status)) gs_native_fail(L, status.message);
  lua_pushinteger(L, l->blocks);
  lua_pushboolean(L, cached);
  return 3;
}

static void *place(lua_State *L, const gs_launcher *l, gs_array *array, gs_access access) {
  return array ? gs_pointer_to(gs_array_on_device(L, l->device, array, access)) : NULL;
}

static void push_item(lua_State *L, const char *list, int position) {
  lua_getfield(L, JOB, list);
  lua_rawgeti(L, -1, position + 1);
  lua_remove(L, -2);
}

static void set_outputs(lua_State *L, const gs_launcher *l, gs_output *outputs, bool is_fresh) {
  gs_access access = is_fresh ? GS_OVERWRITES : GS_UPDATES;
  for (int i = 0; i < l->program->reducers.count; i++) {
    push_item(L, "outputs", i);
    gs_array *cells = gs_array_field_of(L, -1, "cells");
    outputs[i] = (gs_output){place(L, l, cells, access),
                             place(L, l, gs_array_field_of(L, -1, "present"), access),
                             place(L, l, gs_array_field_of(L, -1, "strata_totals"), GS_OVERWRITES),
                             gs_integer_field(L, -1, "size"), gs_integer_field(L, -1, "copies")};
    // Folding leaves nothing in the other copies.
    if (outputs[i].copies > 1)
      gs_array_exchange_only(cells,
                             cells->cells / outputs[i].copies * cells->fields[0].cell_stride);
    lua_pop(L, 1);
  }
}

static void set_words(lua_State *L, const gs_launcher *l, gs_word *words) {
  const gs_program *program = l->program;
  for (int i = 0; i < program->params.count; i++, words++) {
    push_item(L, "params", i);
    gs_type type = program->params.items[i].type;
    if (type == GS_F32)
      words->f32 = (float)lua_tonumber(L, -1);
    else if (type == GS_F64)
      words->f64 = lua_tonumber(L, -1);
    else
      words->integer = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  for (int i = 0; i < program->arrays.count; i++, words++) {
    push_item(L, "arrays", i);
    words->bytes = place(L, l, gs_array_argument(L, -1),
                         program->arrays.items[i].is_written ? GS_UPDATES : GS_READS);
    lua_pop(L, 1);
  }
}

static void fill(lua_State *L, const gs_launcher *l, const void *to, const void *pattern,
                 size_t size, size_t count) {
  gs_status status;
  if (!gs_device_fill(l->device, (uintptr_t)to, pattern, size, count, &status))
    gs_native_fail(L, status.message);
}

// Cells that the segment kernels write anyway are left alone.
static void clear_outputs(lua_State *L, const gs_launcher *l, const gs_launch *launch,
                          bool is_fresh) {
  const gs_output *outputs = (const gs_output *)(launch + 1);
  for (int i = 0; i < l->program->reducers.count; i++) {
    const gs_ir_reducer *reducer = &l->program->reducers.items[i];
    if (reducer->kind == GS_REDUCER_STRATUM)
      fill(L, l, outputs[i].strata_totals, "", 1, sizeof(gs_strata_totals));
    if (!is_fresh || (reducer->layout == GS_LAYOUT_RUN && launch->is_fresh)) continue;
    push_item(L, "outputs", i);
    lua_getfield(L, -1, "identity");
    size_t size = 0;
    const char *identity = lua_tolstring(L, -1, &size);
    size_t count = reducer->kind == GS_REDUCER_COLLECT
                       ? 1
                       : outputs[i].copies * reducer->batches * outputs[i].size;
    fill(L, l, outputs[i].cells, identity, size, count);
    if (outputs[i].present) fill(L, l, outputs[i].present, "", 1, outputs[i].size);
    lua_pop(L, 2);
  }
}

static void set_shadows(lua_State *L, const gs_launcher *l, gs_launch *launch) {
  gs_array *shadows = gs_array_field_of(L, JOB, "shadows");
  launch->shadows = place(L, l, shadows, GS_OVERWRITES);
  lua_getfield(L, JOB, "clears_shadows");
  if (shadows && lua_toboolean(L, -1)) fill(L, l, launch->shadows, "", 1, shadows->size);
  lua_pop(L, 1);
}

static void set_logs(lua_State *L, const gs_launcher *l, gs_launch *launch) {
  if (lua_getfield(L, JOB, "logs") == LUA_TTABLE) {
    gs_array *entries = gs_array_field_of(L, -1, "entries");
    launch->logs =
        (gs_logs){place(L, l, entries, GS_OVERWRITES), gs_integer_field(L, -1, "first_sample"),
                  entries->shape[0], entries->shape[1]};
  }
  lua_pop(L, 1);
}

// The samples after a failed one may not have run.
static void count_whole_logs(lua_State *L, const gs_launcher *l, gs_logs logs, gs_failure failure) {
  if (logs.count == 0) return;
  u64 ended = failure.row * l->program->lanes + failure.lane + 1 - logs.first_sample;
  lua_getfield(L, JOB, "logs");
  gs_set_integer(L, "whole",
                 failure.has_sample && ended < logs.count ? (lua_Integer)ended : logs.count);
  lua_pop(L, 1);
}

// On the merge path, a row follows the ends of all segments that have ended before it.
static u64 position_of(const gs_array *offsets, u64 row) {
  int64_t ended = 0;
  for (int64_t most = offsets->cells - 1; ended < most;) {
    int64_t middle = most - (most - ended) / 2;
    if ((u64)gs_array_number(offsets, 0, middle).integer <= row)
      ended = middle;
    else
      most = middle - 1;
  }
  return row + (u64)ended * GS_END_WEIGHT;
}

static void set_range(lua_State *L, const gs_launcher *l, gs_launch *launch, bool is_fresh) {
  launch->first = gs_integer_field(L, JOB, "first");
  launch->count = gs_integer_field(L, JOB, "count");
  launch->total_rows = gs_integer_field(L, JOB, "total_rows");
  gs_array *offsets = gs_array_field_of(L, JOB, "offsets");
  if (!offsets) return;
  launch->offsets = place(L, l, offsets, GS_READS);
  launch->segments = offsets->cells - 1;
  if (launch->count == launch->total_rows) {
    launch->count += (u64)launch->segments * GS_END_WEIGHT;
    launch->is_fresh = is_fresh;
    return;
  }
  gs_array_read(L, offsets);
  u64 end = position_of(offsets, launch->first + launch->count);
  launch->first = position_of(offsets, launch->first);
  launch->count = end - launch->first;
}

typedef struct failure_report {
  lua_State *L;
  gs_context context;
  const gs_program *program;
  gs_failure failure;
  int64_t stream;
} failure_report;

static void push_failure(void *data) {
  failure_report *report = data;
  lua_pushstring(report->L, gs_failure_text(&report->context, report->program, report->failure,
                                            report->stream));
}

// Beside their totals, the cells of strata are seldom read.
static gs_array *array_to_return(lua_State *L, int output) {
  push_item(L, "outputs", output);
  gs_array *array = gs_array_field_of(L, -1, "strata_totals");
  if (!array) array = gs_array_field_of(L, -1, "cells");
  lua_pop(L, 1);
  return array;
}

static void ask_for_small_outputs(lua_State *L, pending *launch) {
  gs_launch_slot *slot = launch->slot;
  size_t room = GS_RETURNED_BYTES;
  for (int i = 0; i < launch->launcher->program->reducers.count; i++) {
    const gs_array *array = array_to_return(L, i);
    gs_byte_range part = gs_array_written_part(array);
    if (part.bytes == 0 || part.bytes > room || slot->range_count > GS_MOST_RETURNED) continue;
    room -= part.bytes;
    launch->returned[slot->range_count - 1] = (returned_output){i, array, array->writes};
    slot->ranges[slot->range_count++] = part;
  }
}

static void receive_small_outputs(lua_State *L, const pending *launch) {
  const gs_launch_slot *slot = launch->slot;
  const char *bytes = slot->returned;
  for (int i = 1; i < slot->range_count; bytes += slot->ranges[i++].bytes) {
    returned_output asked = launch->returned[i - 1];
    gs_array *array = array_to_return(L, asked.output);
    if (array == asked.array && array->writes == asked.writes) gs_array_receive(array, bytes);
  }
}

static int submit(lua_State *L) {
  gs_launcher *l = luaL_checkudata(L, 1, KERNEL);
  const gs_program *program = l->program;
  size_t size = sizeof(gs_launch) + program->reducers.count * sizeof(gs_output) +
                (program->params.count + program->arrays.count) * sizeof(gs_word);
  gs_launch *arguments = gs_new_userdata(L, size, "gpusim.Arguments", NULL);
  gs_output *outputs = (gs_output *)(arguments + 1);
  lua_getfield(L, JOB, "is_fresh");
  bool is_fresh = lua_toboolean(L, -1);
  lua_getfield(L, JOB, "is_continued");
  bool folds = !lua_toboolean(L, -1);
  arguments->key =
      gs_make_key(gs_integer_field(L, JOB, "seed"), (u32)gs_integer_field(L, JOB, "stream"));
  set_range(L, l, arguments, is_fresh);
  set_outputs(L, l, outputs, is_fresh);
  set_words(L, l, (gs_word *)(outputs + program->reducers.count));
  set_logs(L, l, arguments);

  pending *launch = gs_new_userdata(L, sizeof *launch, PENDING, release_pending);
  int result = lua_gettop(L);
  lua_createtable(L, JOB, 0);
  for (int i = 1; i <= JOB; i++) {
    lua_pushvalue(L, i);
    gs_append(L);
  }
  lua_setiuservalue(L, result, 1);
  gs_status status;
  *launch = (pending){l, gs_launcher_begin(l, &status), .logs = arguments->logs};
  if (!launch->slot) gs_native_fail(L, status.message);
  clear_outputs(L, l, arguments, is_fresh);
  set_shadows(L, l, arguments);
  lua_getfield(L, JOB, "stays_on_device");
  if (folds && !lua_toboolean(L, -1)) ask_for_small_outputs(L, launch);
  if (!gs_launcher_submit(l, launch->slot, arguments, size, folds, &status))
    gs_native_fail(L, status.message);
  lua_settop(L, result);
  return 1;
}

static int wait_for(lua_State *L) {
  pending *launch = luaL_checkudata(L, 1, PENDING);
  luaL_argcheck(L, launch->slot, 1, "it has been waited for");
  lua_settop(L, 1);
  lua_getiuservalue(L, 1, 1);
  lua_rawgeti(L, -1, JOB);
  lua_replace(L, JOB);
  const gs_launcher *l = launch->launcher;
  failure_report report = {L, .program = l->program,
                           .stream = gs_integer_field(L, JOB, "named_stream")};
  gs_status status;
  double seconds = 0;
  bool has_ended = gs_launcher_wait(l, launch->slot, &report.failure, &seconds, &status);
  if (has_ended) receive_small_outputs(L, launch);
  release_pending(L);
  if (!has_ended) gs_native_fail(L, status.message);
  count_whole_logs(L, l, launch->logs, report.failure);
  if (report.failure.has_happened) {
    report.failure.row += gs_integer_field(L, JOB, "rows_before");
    if (!gs_protect(&report.context, push_failure, &report)) lua_pushliteral(L, "out of memory");
    gs_context_free(&report.context);
    return lua_error(L);
  }
  lua_pushnumber(L, seconds);
  return 1;
}

const luaL_Reg gs_launch_functions[] = {
    {"load", load},
    {"submit", submit},
    {"wait", wait_for},
    {0},
};

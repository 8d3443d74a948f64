// What gpusim.export needs from C: templates, a compiled program's facts, and arrays' bytes.
#include "codegen/emit/arrange.h"
#include "codegen/emit/emit.h"
#include "engine/native/compiled.h"
#include "engine/native/launch.h"
#include "engine/native/modules.h"
#include "support/embedded.h"

typedef struct job {
  lua_State *L;
  gs_context *context;
  gs_program *program;
} job;

static int template_text(lua_State *L) {
  const gs_embedded_file *file = gs_embedded_find(luaL_checkstring(L, 1));
  luaL_argcheck(L, file, 1, "no such template");
  lua_pushlstring(L, file->text, file->length);
  return 1;
}

static void push_excerpt(void *data) {
  const job *j = data;
  gs_preprocessor preprocessor = {.macros.context = j->context};
  gs_include_template(&preprocessor, lua_tostring(j->L, 1));
  gs_preprocess(&preprocessor, NULL, lua_tostring(j->L, 2));
  gs_text out = {.context = j->context};
  gs_arrange(&out, preprocessor.sections, NULL);
  lua_pushstring(j->L, gs_text_string(&out));
}

static int host_excerpt(lua_State *L) {
  luaL_checkstring(L, 1);
  luaL_checkstring(L, 2);
  gs_context context = {0};
  bool is_done = gs_protect(&context, push_excerpt, &(job){L, .context = &context});
  if (!is_done) lua_pushstring(L, context.error);
  gs_context_free(&context);
  return is_done ? 1 : lua_error(L);
}

static char type_letter(gs_type type) {
  return *(type == GS_F32 ? "f" : type == GS_F64 ? "d" : "i");
}

static void add_site(gs_node *node, void *data) {
  const job *j = data;
  if (node->op != GS_OP_CHECK && node->op != GS_OP_FAIL && node->op != GS_OP_TRAP_NAN) return;
  const gs_site *site = &j->program->sites.items[node->slot];
  lua_newtable(j->L);
  gs_set_integer(j->L, "number", node->slot);
  gs_set_text(j->L, "position", gs_span_position(j->context, site->span));
  gs_set_text(j->L, "message", site->message);
  gs_set_text(j->L, "types",
              gs_format(j->context, "%c%c", type_letter(site->value_types[0]),
                        type_letter(site->value_types[1])));
  gs_set_text(j->L, "context",
              gs_format(j->context, "%s%s", gs_span_excerpt(j->context, site->span), site->calls));
  gs_append(j->L);
}

static void describe_slots(void *data) {
  job *j = data;
  lua_State *L = j->L;
  lua_newtable(L);
  gs_ir_walk_sample(j->program, add_site, j);
  GS_EACH(reducer, j->program->reducers) gs_ir_walk_operator(reducer, add_site, j);
  lua_setfield(L, -2, "sites");
  lua_newtable(L);
  GS_EACH(param, j->program->params) {
    lua_pushstring(L, param->type == GS_F32 ? "f32" : param->type == GS_F64 ? "f64" : "integer");
    gs_append(L);
  }
  lua_setfield(L, -2, "param_words");
  lua_newtable(L);
  GS_EACH(reducer, j->program->reducers) {
    lua_pushboolean(L, reducer->layout == GS_LAYOUT_RUN);
    gs_append(L);
  }
  lua_setfield(L, -2, "is_overwritten");
}

static int describe_program(lua_State *L) {
  gs_compiled *compiled = luaL_checkudata(L, 1, GS_COMPILED);
  gs_grid grid = gs_grid_of(compiled->program, &compiled->schedule, 0);
  lua_newtable(L);
  gs_set_integer(L, "samples_per_thread", (lua_Integer)grid.samples_per_thread);
  gs_set_integer(L, "stream_rows", (lua_Integer)grid.stream_rows);
  gs_set_integer(L, "shared_bytes", compiled->schedule.shared_bytes);
  gs_set_boolean(L, "combine_can_fail", gs_combine_can_fail(compiled->program));
  gs_set_boolean(L, "is_fast", compiled->unit.fast_math);
  if (!gs_protect(&compiled->context, describe_slots,
                  &(job){L, &compiled->context, compiled->program}))
    gs_native_fail(L, compiled->context.error);
  return 1;
}

static void push_axes(lua_State *L, const gs_array *array, const gs_array_field *field) {
  lua_newtable(L);
  for (int axis = 0; axis < array->rank; axis++) {
    lua_newtable(L);
    gs_set_integer(L, "extent", array->shape[axis]);
    gs_set_integer(L, "tile", field->strides[axis].tile);
    gs_set_integer(L, "outer", field->strides[axis].outer);
    gs_set_integer(L, "inner", field->strides[axis].inner);
    gs_append(L);
  }
}

static int describe_array(lua_State *L) {
  gs_array *array = gs_array_argument(L, 1);
  int64_t used = 0;
  lua_newtable(L);
  lua_pushlstring(L, gs_array_peek(L, array), array->size);
  lua_setfield(L, -2, "bytes");
  gs_array_push_order(L, 1);
  lua_setfield(L, -2, "order");
  gs_set_integer(L, "record_bytes", array->record_size);
  for (int i = 0; i < array->field_count; i++) {
    const gs_array_field *field = &array->fields[i];
    int size = gs_elements[field->element].size;
    lua_newtable(L);
    gs_set_text(L, "name", field->name);
    gs_set_text(L, "type", gs_elements[field->element].name);
    gs_set_integer(L, "offset", field->offset);
    push_axes(L, array, field);
    lua_setfield(L, -2, "axes");
    gs_append(L);
    bool ends_last = field->cell_stride && array->cells > 0;
    for (int64_t cell = ends_last ? array->cells - 1 : 0; cell < array->cells; cell++) {
      int64_t end = gs_array_locate(array, i, cell) + size;
      if (end > used) used = end;
    }
  }
  gs_set_integer(L, "used_bytes", used);
  return 1;
}

const luaL_Reg gs_export_functions[] = {{"template", template_text},
                                        {"host_excerpt", host_excerpt},
                                        {"describe_program", describe_program},
                                        {"describe_array", describe_array},
                                        {0}};

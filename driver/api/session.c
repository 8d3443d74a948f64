// A session's life, and the calls that run no model.
#include "driver/api/session.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *gpusim_version(void) {
  return GS_VERSION;
}

gpusim_session *gpusim_new(void) {
  gpusim_session *session = calloc(1, sizeof *session);
  if (!session) return NULL;
  session->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (session->c_locale) return session;
  free(session);
  return NULL;
}

void gpusim_unload(gpusim_session *session) {
  gs_session_enter(session);
  gs_session_close_model(session);
  gs_settings_forget_definitions(&session->settings);
  gs_bindings_free(&session->bindings);
  gs_session_leave(session);
}

void gpusim_free(gpusim_session *session) {
  if (!session) return;
  gpusim_unload(session);
  gs_session_clear_output(session);
  gs_context_free(&session->output.context);
  gs_settings_free(&session->settings);
  freelocale(session->c_locale);
  free(session->error);
  free(session);
}

void gs_session_enter(gpusim_session *session) {
  session->host_locale = uselocale(session->c_locale);
  fegetenv(&session->host_floats);
  fesetenv(FE_DFL_ENV);
}

void gs_session_leave(gpusim_session *session) {
  fesetenv(&session->host_floats);
  uselocale(session->host_locale);
}

gpusim_status gs_session_finish(gpusim_session *session, gpusim_status status, const char *error) {
  free(session->error);
  session->error = error ? strdup(error) : NULL;
  session->status = status;
  return status;
}

void gs_session_note(gpusim_session *session, const char *text) {
  gs_warnings_add(&session->warnings, text);
  if (!session->listener) return;
  gs_session_leave(session);
  session->listener(session->listener_data, text);
  gs_session_enter(session);
}

void gs_session_list_warnings(gpusim_session *session, gs_datum *run) {
  gs_context *context = &session->output.context;
  gs_datum *list = GS_NEW(context, gs_datum);
  list->kind = GS_DATUM_LIST;
  GS_EACH(text, session->warnings.texts) {
    gs_datum item = {GS_DATUM_STRING, .string = *text};
    GS_PUSH(context, list->members, gs_copy(context, &item, sizeof item));
  }
  gs_datum_put(context, run, "warnings", list);
}

const char *gpusim_warning(const gpusim_session *session, size_t index) {
  const gs_warnings *warnings = &session->warnings;
  return index < (size_t)warnings->texts.count ? warnings->texts.items[index] : NULL;
}

enum { NUMBER_BYTES = 32 };

// The arguments of a call that runs no model. What it throws is wrong usage.
typedef struct request {
  gpusim_session *session;
  gs_context context;
  gpusim_setting setting;
  const char *name, *field, *text;
  gs_number number;
  char digits[NUMBER_BYTES];
  const gpusim_binding *bound;
  gpusim_array *result;
} request;

static gpusim_status serve(void (*body)(void *request), request request) {
  gpusim_session *session = request.session;
  gs_session_enter(session);
  gs_session_finish(session, GPUSIM_OK, NULL);
  if (!gs_protect(&request.context, body, &request))
    gs_session_finish(session, GPUSIM_USAGE, request.context.error);
  gs_context_free(&request.context);
  gs_session_leave(session);
  return session->status;
}

static void set_value(void *data) {
  request *request = data;
  gs_settings_set(&request->context, &request->session->settings, request->setting, request->text);
}

gpusim_status gpusim_set(gpusim_session *session, gpusim_setting setting, const char *value) {
  return serve(set_value, (request){session, .setting = setting, .text = value});
}

static void set_named_value(void *data) {
  request *request = data;
  request->setting = gs_settings_find(&request->context, request->name ? request->name : "");
  set_value(request);
}

gpusim_status gpusim_set_named(gpusim_session *session, const char *name, const char *value) {
  return serve(set_named_value, (request){session, .name = name, .text = value});
}

static int ask_model(lua_State *L) {
  const request *request = lua_touserdata(L, 1);
  gs_session_push_call(L, "gpusim.loaded", request->text ? "check_definition" : "check_binding");
  lua_pushstring(L, request->name);
  lua_pushstring(L, request->text);
  lua_call(L, 3, 0);
  return 0;
}

// A refused name is not kept, so that it cannot fail later runs.
static bool is_accepted(request *request) {
  gpusim_session *session = request->session;
  if (!request->name) gs_throw(&request->context, "the name is NULL");
  return !session->model ||
         gs_session_protect(session, session->model, ask_model, request) == GPUSIM_OK;
}

static void define(void *data) {
  request *request = data;
  if ((request->name && !request->text) || is_accepted(request))
    gs_settings_define(&request->context, &request->session->settings, request->name,
                       request->text);
}

static void define_from_text(void *data) {
  request *request = data;
  const char *definition = request->text ? request->text : "", *sign = strchr(definition, '=');
  if (!sign || sign == definition)
    gs_throw(&request->context, "a definition is name=value, without spaces, not '%s'", definition);
  request->name = gs_copy(&request->context, definition, (size_t)(sign - definition));
  request->text = sign + 1;
  define(request);
}

// Lua reads it back exactly.
static const char *show_number(char text[NUMBER_BYTES], gs_number number) {
  if (!number.is_float) {
    snprintf(text, NUMBER_BYTES, "%" PRId64, number.integer);
    return text;
  }
  if (number.real == 0 && signbit(number.real)) return "-0.0";
  snprintf(text, NUMBER_BYTES, "%.15g", number.real);
  if (strtod(text, NULL) != number.real) snprintf(text, NUMBER_BYTES, "%.17g", number.real);
  return text;
}

static void define_from_number(void *data) {
  request *request = data;
  request->text = show_number(request->digits, request->number);
  define(request);
}

gpusim_status gpusim_define(gpusim_session *session, const char *definition) {
  return serve(define_from_text, (request){session, .text = definition});
}

gpusim_status gpusim_set_option(gpusim_session *session, const char *name, const char *text) {
  return serve(define, (request){session, .name = name, .text = text});
}

gpusim_status gpusim_set_param(gpusim_session *session, const char *name, double value) {
  return serve(define_from_number,
               (request){session, .name = name, .number = gs_number_real(value)});
}

gpusim_status gpusim_set_integer_param(gpusim_session *session, const char *name, int64_t value) {
  return serve(define_from_number,
               (request){session, .name = name, .number = gs_number_integer(value)});
}

static void bind_array(void *data) {
  request *request = data;
  if (is_accepted(request))
    gs_bindings_set(&request->context, &request->session->bindings, request->name, request->field,
                    request->bound);
}

gpusim_status gpusim_bind(gpusim_session *session, const char *name, const char *field,
                          const gpusim_array *array) {
  return gpusim_bind_with(session, name, field, array ? &(gpusim_binding){.array = *array} : NULL);
}

gpusim_status gpusim_bind_with(gpusim_session *session, const char *name, const char *field,
                               const gpusim_binding *binding) {
  return serve(bind_array, (request){session, .name = name, .field = field, .bound = binding});
}

typedef struct option_query {
  size_t index;
  gpusim_option option;
} option_query;

// The name is a key of one of the model's tables, and so outlasts this call.
static int ask_for_option(lua_State *L) {
  static const char *const KINDS[] = {
      [GPUSIM_CONST] = "const", [GPUSIM_PARAM] = "param", [GPUSIM_INPUT] = "input", NULL};
  option_query *query = lua_touserdata(L, 1);
  gs_session_push_call(L, "gpusim.loaded", "describe_option");
  lua_pushinteger(L, (lua_Integer)query->index + 1);
  lua_call(L, 2, 3);
  if (lua_isnil(L, -3)) return 0;
  query->option = (gpusim_option){lua_tostring(L, -3), luaL_checkoption(L, -2, NULL, KINDS),
                                  lua_isinteger(L, -1), lua_tointeger(L, -1), lua_tonumber(L, -1)};
  return 0;
}

bool gpusim_describe_option(gpusim_session *session, size_t index, gpusim_option *option) {
  option_query query = {.index = index};
  gs_session_enter(session);
  if (session->model) gs_session_protect(session, session->model, ask_for_option, &query);
  gs_session_leave(session);
  *option = query.option;
  return option->name;
}

static void find_result(void *data) {
  request *request = data;
  *request->result = gs_result_buffers_find(&request->context, &request->session->output.buffers,
                                            request->name, request->field);
}

gpusim_status gpusim_result(gpusim_session *session, const char *name, const char *field,
                            gpusim_array *array) {
  *array = (gpusim_array){0};
  return serve(find_result, (request){session, .name = name, .field = field, .result = array});
}

bool gpusim_result_name(const gpusim_session *session, size_t index, const char **name,
                        const char **field) {
  const gs_result_buffers *buffers = &session->output.buffers;
  if (index >= (size_t)buffers->count || !buffers->items[index].name) return false;
  *name = buffers->items[index].name;
  *field = buffers->items[index].field;
  return true;
}

static void build_tree(void *data) {
  gs_session_output *output = data;
  output->tree = gs_result_buffers_tree(&output->context, &output->buffers, output->run);
}

const gpusim_node *gpusim_result_tree(gpusim_session *session) {
  gs_session_output *output = &session->output;
  if (output->run && !output->tree && !gs_protect(&output->context, build_tree, output))
    gs_session_finish(session, GPUSIM_FAILED, output->context.error);
  return output->tree;
}

void gpusim_on_print(gpusim_session *session,
                     void (*listener)(void *data, const char *text, size_t length), void *data) {
  session->print_listener = listener;
  session->print_data = data;
}

void gpusim_on_note(gpusim_session *session, void (*listener)(void *data, const char *text),
                    void *data) {
  session->listener = listener;
  session->listener_data = data;
}

void gpusim_on_progress(gpusim_session *session,
                        void (*listener)(void *data, const gpusim_progress *progress), void *data) {
  session->progress_listener = listener;
  session->progress_data = data;
}

const char *gpusim_error(const gpusim_session *session) {
  if (session->error) return session->error;
  return session->status == GPUSIM_OK ? "" : "out of memory";
}

gpusim_status gpusim_error_kind(const gpusim_session *session) {
  return session->status;
}

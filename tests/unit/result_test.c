// Results as JSON and as tables, from hand-made Lua values.
#include "driver/api/result.h"
#include "tests/unit/check.h"

#include <lauxlib.h>
#include <lualib.h>

static const char PRELUDE[] =
    "local function array(...) return native.new({...}, {{type = 'f32'}}, 'aos', 'aos', {}) end\n"
    "local function records(n)\n"
    "  local fields = {{name = 'y', type = 'u8'}, {name = 'x', type = 'f64'}}\n"
    "  return native.new({n}, fields, 'soa', 'soa', {})\n"
    "end\n"
    "local cycle = {}; cycle.again = cycle\n"
    "return {model = 'm', backend = 'cpu', device = 'chip', samples = 4000000, seed = 0,\n"
    "  seconds = {compile = 0.25, kernel = 0.5, total = 1.0}, cached = true, results = ";

typedef struct conversion {
  gs_context *context;
  lua_State *L;
  const char *(*write)(gs_context *context, gs_datum *run);
  const char *text;
} conversion;

static void read_and_write(void *data) {
  conversion *job = data;
  job->text = job->write(job->context, gs_result_read_run(job->context, job->L, false));
}

// The text, or the error.
static const char *convert(gs_context *context, const char *results,
                           const char *(*write)(gs_context *, gs_datum *)) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "native", gs_open_arrays, true);
  CHECK_THAT(!luaL_dostring(L, gs_format(context, "%s{%s}}", PRELUDE, results)), "%s",
             lua_tostring(L, -1));
  conversion job = {context, L, write, NULL};
  const char *text = gs_protect(context, read_and_write, &job) ? job.text : context->error;
  lua_close(L);
  return text;
}

// With single quotes, which are easier to read in C.
static const char *json(gs_context *context, const char *results) {
  char *text = gs_format(context, "%s", convert(context, results, gs_result_run_json));
  for (char *quote = strchr(text, '"'); quote; quote = strchr(quote, '"')) *quote = '\'';
  return text;
}

static void test_json(gs_context *context) {
  CHECK_STRING(json(context, "b = 1, a = {count = 2, stderr = 0/0, value = 1/0}, integral = 0.5"),
               "{'model': 'm', 'backend': 'cpu', 'device': 'chip', 'samples': 4000000, 'seed': 0, "
               "'seconds': {'compile': 0.25, 'kernel': 0.5, 'total': 1.0}, 'cached': true, "
               "'results': {'integral': {'value': 0.5}, "
               "'a': {'value': null, 'stderr': null, 'count': 2}, 'b': {'value': 1}}}\n");
  CHECK_CONTAINS(json(context, ""), "'results': {}}");
  CHECK_CONTAINS(json(context, "n = math.maxinteger"), "9223372036854775807");
  CHECK_CONTAINS(json(context, "n = {math.maxinteger, 0.5}"), "[9223372036854775807, 0.5]");
  CHECK_CONTAINS(json(context, "x = 0.1 + 0.2"), "0.30000000000000004");
  CHECK_CONTAINS(json(context, "a = array(2, 1)"), "{'value': [[0.0], [0.0]], 'shape': [2, 1]}");
  CHECK_CONTAINS(json(context, "a = {{1, 2}, {3, 4}}"), "[[1, 2], [3, 4]], 'shape': [2, 2]}");
  CHECK_CONTAINS(json(context, "a = {{1}, {2, 'x'}}"), "{'value': [[1], [2, 'x']]}");
  CHECK_CONTAINS(json(context, "r = records(1)"),
                 "{'value': {'y': [0], 'x': [0.0]}, 'shape': [1]}");
}

static void test_large_arrays(gs_context *context) {
  CHECK_CONTAINS(json(context, "a = array(256, 256)"), "0.0]], 'shape': [256, 256]}");
  CHECK_CONTAINS(json(context, "a = {value = array(65537), stderr = array(65537), n = 1}"),
                 "'a': {'n': 1, 'shape': [65537]}");
  CHECK_CONTAINS(json(context, "r = records(65537)"), "'r': {'shape': [65537]}");
  CHECK_CONTAINS(json(context, "a = {value = 1, map = array(65537)}"), "'map': {'shape': [65537]}");
  CHECK_CONTAINS(json(context, "a = array(1e9, 0)"), "'a': {'shape': [1000000000, 0]}");
}

static void test_refusals(gs_context *context) {
  CHECK_CONTAINS(json(context, "a = {value = {1, print}}"), "results.a.value[2] is a function");
  CHECK_CONTAINS(json(context, "a = cycle"), "results.a.again is a table that contains itself");
  CHECK_CONTAINS(json(context, "a = {1, x = 2}"), "results.a must be a list without gaps");
  CHECK_CONTAINS(json(context, "a = {[true] = 2}"), "only names as keys");
  CHECK_CONTAINS(json(context, "['\\xff'] = 1"), "not UTF-8");
  CHECK_CONTAINS(json(context, "1, 2"), "a name for each");
}

static void test_table(gs_context *context) {
  CHECK_STRING(convert(context,
                       "integral = {value = 3.14159, stderr = 0.0016, chi2_dof = 1.02}, hits = 7,"
                       "grid = array(30, 2), rows = {value = records(2), count = 2},"
                       "radius = {value = {0.25, 0.5}, stderr = {0.012, 0.1}, edges = {0, 0.5, 1},"
                       "  over = 0.0, over_stderr = 0.0}",
                       gs_result_run_table),
               "m: 4,000,000 samples on cpu (chip), seed 0\n"
               "\n"
               "  integral      3.1416 ± 0.0016  (0.051%)  chi2_dof 1.02\n"
               "  grid          30 × 2 cells: sum 0, min 0, max 0\n"
               "  hits          7\n"
               "  radius        2 bins; over 0 ± 0\n"
               "      0 to 0.5  0.250  ± 0.012   (4.8%)    ██████████████\n"
               "    0.5 to 1    0.50   ± 0.10    (20%)     ████████████████████████████\n"
               "  rows          count 2\n"
               "    y           [0, 0]\n"
               "    x           [0, 0]\n"
               "\n"
               "compile 250 ms (cached), kernel 500 ms (8e+06 samples/s), total 1 s\n");
}

static const char *table(gs_context *context, const char *results) {
  return convert(context, results, gs_result_run_table);
}

// A histogram from 0 with bins of width 1 and errors of 3. `value` may use the bin's number, i.
static const char *histogram(gs_context *context, int bins, const char *value) {
  return table(context,
               gs_format(context,
                         "h = (function(h) for i = 1, %d do h.value[i], h.stderr[i], h.edges[i + "
                         "1] = %s, 3, i end return h end)({value = {}, stderr = {}, edges = {0}})",
                         bins, value));
}

static void test_merged_bins(gs_context *context) {
  const char *merged = histogram(context, 100, "10");
  CHECK_CONTAINS(merged, "100 bins, 4 to a row as if independent\n");
  CHECK_CONTAINS(merged, "96 to 100  40.0 ± 6.0  (15%)");
  // The last row has a lesser sum, and a bar of the same length.
  CHECK_CONTAINS(histogram(context, 101, "10"),
                 "100 to 101  10.0 ± 3.0  (30%)  ████████████████████████████\n");
}

static void test_bars(gs_context *context) {
  const char *both_signs = histogram(context, 2, "i == 1 and -10 or 30");
  CHECK_CONTAINS(both_signs, "(30%)  ███████\n");
  CHECK_CONTAINS(both_signs, "(10%)         █████████████████████\n");
  const char *steep = histogram(context, 4, "({2^13, 2^6, 1, 0})[i]");
  CHECK_CONTAINS(steep, "4 bins, on a log scale\n");
  CHECK_CONTAINS(steep, "(4.7%)    ██████████████\n");
  CHECK_CONTAINS(steep, "(300%)    ██\n");
  CHECK_CONTAINS(histogram(context, 1, "0"), "1 bin\n    0 to 1  0.0 ± 3.0\n");
  CHECK_CONTAINS(histogram(context, 2, "i == 1 and 0/0 or 1"), "0 to 1  undefined ± undefined\n");
  CHECK_CONTAINS(table(context, "h = {value = {7}, edges = {1e9, 1e9 + 0.5}, plot = false}"),
                 "1 bin\n    1000000000 to 1000000000.5  7  █");
}

static void test_arrays_of_histograms(gs_context *context) {
  CHECK_CONTAINS(table(context, "h = {value = {{1}, {2}}, edges = {0, 1}}"),
                 "[1] 0 to 1  1  ██████████████\n");
  const char *lines =
      table(context, "h = {value = {{0, 1, 2, 3, 4, 5, 6, 7, 8}, {8, 0/0, 0, 0, 0, 0, 0, 0, 0}, "
                     "{0, 0, 0, 0, 0, 0, 0, 0, 0}}, edges = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}}");
  CHECK_CONTAINS(lines, "3 × 9 bins from 0 to 9, summed in each row\n");
  CHECK_CONTAINS(lines, "[1]  36  ·▂▃▄▅▆▇██\n    [2]  8   █?·······\n");
  CHECK_CONTAINS(table(context, "h = {value = array(30, 2, 1), edges = {0, 1}}"),
                 "[13, 1]  0  ·\n    and 35 more\n");
}

static void test_undefined_cells(gs_context *context) {
  CHECK_CONTAINS(table(context, "m = {0/0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 1/0}"),
                 "13 cells: 2 undefined or infinite, the rest from 2 to 12\n");
}

int main(void) {
  gs_context context = {0};
  test_json(&context);
  test_large_arrays(&context);
  test_refusals(&context);
  test_table(&context);
  test_merged_bins(&context);
  test_bars(&context);
  test_arrays_of_histograms(&context);
  test_undefined_cells(&context);
  gs_context_free(&context);
}

// libgpusim, as a host program uses it.
#include "tests/unit/embedding_checks.h"

#include <fenv.h>
#include <locale.h>

static const char SUM[] =
    "local x, power = gs.input('x', gs.array {shape = {2}, fill = 1}), gs.const('power', 1)\n"
    "local count = gs.param('count', 1, 'u8')\n"
    "return gs.model {samples = #x, reduce = {total = gs.sum()},\n"
    "  integrand = function(i, ctx) ctx.out.total:add(count() * x:get(i) ^ power) end}";

static void test_refusals(void) {
  host host;
  host_open(&host, "lua", SUM);
  gpusim_session *session = host.session;
  gpusim_array array;
  double x[] = {2, 3};
  CHECK_REFUSES(&host, gpusim_run_loaded(session), GPUSIM_USAGE, "no model is loaded");
  CHECK_REFUSES(&host, gpusim_result(session, "total", NULL, &array), GPUSIM_USAGE, "no results");
  CHECK_REFUSES(&host, gpusim_run(session, NULL), GPUSIM_USAGE, "NULL");
  CHECK_OK(&host, host_bind(&host, "y", x, GPUSIM_F64, 2));
  CHECK_REFUSES(&host, gpusim_load(session, host.path), GPUSIM_USAGE, "no gs.input 'y'");
  gpusim_unload(session);
  host_load(&host);

  CHECK_REFUSES(&host, gpusim_set_param(session, "cuont", 2), GPUSIM_USAGE, "mean 'count'?");
  CHECK_REFUSES(&host, gpusim_set_param(session, "count", 2.5), GPUSIM_USAGE, "255, not 2.5");
  CHECK_REFUSES(&host, gpusim_set_param(session, "count", NAN), GPUSIM_USAGE, "not nan");
  CHECK_REFUSES(&host, gpusim_set_integer_param(session, "count", 256), GPUSIM_USAGE, "not 256");
  CHECK_REFUSES(&host, gpusim_set_param(session, NULL, 1), GPUSIM_USAGE, "NULL");
  CHECK_REFUSES(&host, host_bind(&host, "power", x, GPUSIM_F64, 2), GPUSIM_USAGE, "no gs.input");
  CHECK_REFUSES(&host, host_bind(&host, "x", NULL, GPUSIM_F64, 2), GPUSIM_USAGE, "NULL");
  CHECK_REFUSES(&host, host_bind(&host, "x", x, GPUSIM_TEXT, 2), GPUSIM_USAGE, "a type");
  CHECK_REFUSES(&host, host_bind(&host, "x", x, GPUSIM_F64, -2), GPUSIM_USAGE, "negative");
  array = (gpusim_array){x, GPUSIM_F64, .rank = GPUSIM_MAX_RANK + 1};
  CHECK_REFUSES(&host, gpusim_bind(session, "x", NULL, &array), GPUSIM_USAGE, "a rank");
  array = (gpusim_array){x, GPUSIM_F64, 1, {2}, .stride = 1};
  CHECK_REFUSES(&host, gpusim_bind(session, "x", NULL, &array), GPUSIM_USAGE, "a stride");
  CHECK_NEAR(host_total(&host), 2, 0);
  CHECK_REFUSES(&host, gpusim_result(session, "totl", NULL, &array), GPUSIM_USAGE, "'total'?");
  CHECK_REFUSES(&host, gpusim_result(session, "total", "x", &array), GPUSIM_USAGE, "has 'value'");

  CHECK_OK(&host, host_bind(&host, "x", x, GPUSIM_I64, 2));
  CHECK_REFUSES(&host, gpusim_run_loaded(session), GPUSIM_USAGE, "the type f64, not i64");
  CHECK_OK(&host,
           gpusim_bind(session, "x", NULL, &(gpusim_array){x, GPUSIM_F64, 2, .shape = {1, 2}}));
  CHECK_REFUSES(&host, gpusim_run_loaded(session), GPUSIM_USAGE, "the shape {any}, not {1, 2}");
  CHECK_OK(&host, host_bind(&host, "x", x, GPUSIM_F64, INT64_MAX));
  CHECK_REFUSES(&host, gpusim_run_loaded(session), GPUSIM_FAILED, "too large");
  CHECK_OK(&host, host_bind(&host, "x", x, GPUSIM_F64, 2));
  CHECK_NEAR(host_total(&host), 5, 0);
  CHECK_STRING(gpusim_error(session), "");

  CHECK_REFUSES(&host, gpusim_load(session, "/nowhere.lua"), GPUSIM_FAILED, "nowhere.lua");
  CHECK_REFUSES(&host, gpusim_run_loaded(session), GPUSIM_USAGE, "no model is loaded");
  host_close(&host);
}

static void test_loading_again(void) {
  host host;
  host_open(&host, "lua", SUM);
  gpusim_session *session = host.session;
  double x[] = {2, 3, 4};
  CHECK(chdir(P_tmpdir) == 0);
  CHECK_OK(&host, gpusim_load(session, strrchr(host.path, '/') + 1));
  CHECK(chdir("/") == 0);
  CHECK_OK(&host, host_bind(&host, "x", x, GPUSIM_F64, 3));
  CHECK_NEAR(host_total(&host), 9, 0);
  CHECK_CONTAINS(host.last_note, "again, since the input 'x' has another shape");
  CHECK_OK(&host, gpusim_set_integer_param(session, "power", 2));
  CHECK_NEAR(host_total(&host), 29, 0);
  CHECK_OK(&host, gpusim_set(session, GPUSIM_BACKEND, "cpu"));
  CHECK_NEAR(host_total(&host), 29, 0);
  CHECK_STRING(host_result(&host, NULL, "backend", GPUSIM_TEXT).data, "cpu");
  CHECK_OK(&host, gpusim_set(session, GPUSIM_BACKEND, "lua"));
  CHECK_OK(&host, gpusim_bind(session, "x", NULL, NULL));
  CHECK_NEAR(host_total(&host), 2, 0);
  CHECK_NEAR(host_total(&host), 2, 0);
  CHECK_INT(host.loads, 5);
  host_close(&host);
}

static void test_cells_used_while_loading(void) {
  host host;
  host_open(&host, "lua",
            "local x = gs.input('x', {layout = 'aos'})\n"
            "x:scale(1 / x:sum())\n"
            "return gs.model {drive = function() return {total = x:get(1)} end}");
  double x[] = {1, 3};
  CHECK_OK(&host, host_bind(&host, "x", x, GPUSIM_F64, 2));
  host_load(&host);
  CHECK_NEAR(host_total(&host), 0.25, 0);
  CHECK_NEAR(host_total(&host), 0.25, 0);
  CHECK(host.loads == 1 && x[0] == 1);
  x[1] = 7;
  CHECK_NEAR(host_total(&host), 0.125, 0);
  CHECK(host.loads == 2 && x[0] == 1);
  host_close(&host);
}

static void test_launch_while_loading(void) {
  host host;
  host_open(&host, "lua",
            "local p = gs.param('p', 1)\n"
            "local pilot = gs.run(gs.model {samples = 2, integrand = function() return p() end})\n"
            "return gs.model {drive = function() return {total = pilot.integral.value} end}");
  host_load(&host);
  for (int p = 2; p < 4; p++) {
    CHECK_OK(&host, gpusim_set_param(host.session, "p", p));
    CHECK_NEAR(host_total(&host), p, 0);
  }
  host_close(&host);
}

static void test_results(void) {
  host host;
  host_open(&host, "lua",
            "local grid = gs.array {type = 'u32', shape = {300, 301}, layout = gs.tiled {8, 8},\n"
            "  fill = function(i, j) return (i - 1) * 301 + j - 1 end}\n"
            "return gs.model {drive = function() return {grid = grid, none = {}, ['a.b'] = {\n"
            "  label = 'é', ok = true, list = {{1, 2}, {3, 4.5}}, ragged = {{7}, {8, 9}},\n"
            "  x = {y = 1}, ['x.y'] = 2}} end}");
  gpusim_session *session = host.session;
  CHECK_OK(&host, gpusim_run(session, host.path));
  char listing[256] = "";
  const char *name, *field;
  for (size_t i = 0; gpusim_result_name(session, i, &name, &field); i++)
    snprintf(strchr(listing, '\0'), 32, "%s/%s ", name, field);
  CHECK_STRING(listing, "a.b/label a.b/list a.b/ok a.b/ragged.1.1 a.b/ragged.2.1 a.b/ragged.2.2 "
                        "a.b/x.y a.b/x.y grid/value none/value ");
  gpusim_array array = host_result(&host, "grid", NULL, GPUSIM_U32);
  CHECK(array.rank == 2 && array.shape[0] == 300 && array.shape[1] == 301);
  for (int i = 0; i < 300 * 301; i++) CHECK_INT(((uint32_t *)array.data)[i], i);
  array = host_result(&host, "a.b", "list", GPUSIM_F64);
  CHECK(array.rank == 2 && ((double *)array.data)[2] == 3);
  CHECK_INT(host_integer(&host, "a.b", "ragged.2.2"), 9);
  CHECK_STRING(host_result(&host, "a.b", "label", GPUSIM_TEXT).data, "é");
  CHECK_INT(*(uint8_t *)host_result(&host, "a.b", "ok", GPUSIM_U8).data, 1);
  array = host_result(&host, "none", NULL, GPUSIM_F64);
  CHECK(array.rank == 1 && array.shape[0] == 0);
  CHECK_REFUSES(&host, gpusim_result(session, "a.b", "x.y", &array), GPUSIM_USAGE, "two fields");

  host_load(&host);
  host_run(&host);
  gpusim_unload(session);
  CHECK_CONTAINS(gpusim_json(session), "\"list\": [[1.0, 2.0], [3.0, 4.5]]");
  CHECK_CONTAINS(gpusim_table(session), "grid");
  host_close(&host);
}

static void test_host_is_left_alone(void) {
  host host;
  host_open(
      &host, "cpu",
      "local exits = gs.param('exits', 0)\n"
      "return gs.model {samples = 1, integrand = function() return 1 end,\n"
      "  drive = function(run) if exits() == 1 then os.exit(3) end\n"
      "    assert(not os.setlocale('C.UTF-8'))\n"
      "    return {total = run().integral.value / (2 + exits() / 2), nan = exits() / 0} end}");
  host_load(&host);
  CHECK_OK(&host, gpusim_set_param(host.session, "exits", 1));
  CHECK_REFUSES(&host, gpusim_run_loaded(host.session), GPUSIM_FAILED, ":3:");
  CHECK_CONTAINS(gpusim_error(host.session), "os.exit");
  CHECK_OK(&host, gpusim_set_param(host.session, "exits", 2));
  fesetround(FE_UPWARD);
  feenableexcept(FE_INVALID | FE_DIVBYZERO);
  host_run(&host);
  CHECK_INT(fegetround(), FE_UPWARD);
  fesetenv(FE_DFL_ENV);
  CHECK_NEAR(host_real(&host, "total", NULL), 1.0 / 3, 0);
  CHECK_STRING(setlocale(LC_ALL, NULL), "C");
  host_close(&host);
}

static void test_tuning(void) {
  host host;
  host_open(&host, "cpu",
            "local x = gs.input('x')\n"
            "return gs.model {samples = #x, reduce = {x = x},\n"
            "  integrand = function(i) x:set(i, 2 * x:get(i)) end}");
  double x[] = {2, 3};
  CHECK_OK(&host, host_bind(&host, "x", x, GPUSIM_F64, 2));
  host_load(&host);
  CHECK_OK(&host, gpusim_set(host.session, GPUSIM_TUNE, "true"));
  host_run(&host);
  CHECK_NEAR(x[1], 3, 0);
  CHECK_OK(&host, gpusim_set(host.session, GPUSIM_TUNE, NULL));
  host_run(&host);
  CHECK_CONTAINS(host.last_note, "is tuned for");
  CHECK_NEAR(x[1], 6, 0);
  host_close(&host);
}

int main(void) {
  check_embedding("lua");
  check_embedding("cpu");
  test_refusals();
  test_loading_again();
  test_cells_used_while_loading();
  test_launch_while_loading();
  test_results();
  test_tuning();
  test_host_is_left_alone();
}

// What a host program can count on from every back end.
#ifndef GS_TESTS_UNIT_EMBEDDING_CHECKS_H
#define GS_TESTS_UNIT_EMBEDDING_CHECKS_H

#include "tests/unit/embedding.h"

#include <pthread.h>

static inline void check_params_seed_and_samples(const char *backend) {
  host host;
  host_open(&host, backend,
            "local scale, big = gs.param('scale', 1), gs.param('big', 0, 'i64')\n"
            "return gs.model {samples = 1000, integrand = function(_, ctx)\n"
            "  ctx.out.total:add(scale()); ctx.out.big:add(big())\n"
            "  return ctx.rng:uniform()\n"
            "end, reduce = {total = gs.max(), big = gs.max {type = 'i64'}}}");
  gpusim_session *session = host.session;
  host_load(&host);
  CHECK_NEAR(host_total(&host), 1, 0);
  double first = host_real(&host, "integral", "value");
  CHECK_NEAR(first, 0.5, 4 * sqrt(1.0 / 12 / 1000));

  CHECK_OK(&host, gpusim_set_param(session, "scale", 0.1 + 0.2));
  CHECK_OK(&host, gpusim_set_integer_param(session, "big", INT64_MAX - 1));
  CHECK_NEAR(host_total(&host), 0.1 + 0.2, 0);
  CHECK_INT(host_integer(&host, "big", NULL), INT64_MAX - 1);
  CHECK_NEAR(host_real(&host, "integral", NULL), first, 1e-14);

  CHECK_OK(&host, gpusim_define(session, "scale=-7"));
  CHECK_OK(&host, gpusim_set(session, GPUSIM_SEED, "5"));
  CHECK_OK(&host, gpusim_set(session, GPUSIM_SAMPLES, "2e3"));
  CHECK_NEAR(host_total(&host), -7, 0);
  CHECK_INT(host_integer(&host, NULL, "samples"), 2000);
  CHECK_INT(*(bool *)host_result(&host, NULL, "cached", GPUSIM_U8).data,
            strcmp(backend, "lua") != 0);
  CHECK_INT(host.loads, 1);
  double second = host_real(&host, "integral", NULL);
  CHECK(second != first);
  CHECK_OK(&host, gpusim_run(session, host.path));
  CHECK_NEAR(host_real(&host, "integral", NULL), second, 1e-14);

  CHECK_OK(&host, gpusim_set(session, GPUSIM_SEED, NULL));
  CHECK_OK(&host, gpusim_set(session, GPUSIM_SAMPLES, NULL));
  host_run(&host);
  CHECK_NEAR(host_real(&host, "integral", NULL), first, 1e-14);
  CHECK_INT(host.loads, 2);
  host_close(&host);
}

static inline void check_bound_arrays(const char *backend) {
  host host;
  host_open(&host, backend,
            "local x = gs.input('x', {type = 'f32', layout = gs.tiled {2, 2}})\n"
            "local sums = gs.input('sums', gs.array {shape = {#x}})\n"
            "return gs.model {samples = #x, integrand = function(i)\n"
            "  assert(x:get(i, 1) >= 0, 'negative')\n"
            "  sums:set(i, sums:get(i) + x:get(i, 1) + 10 * x:get(i, 2))\n"
            "end, reduce = {sums = sums}}");
  gpusim_session *session = host.session;
  float x[3][2] = {{1, 2}, {3, 4}, {5, 6}};
  double sums[3] = {100, 0, 0};
  CHECK_OK(&host,
           gpusim_bind(session, "x", NULL, &(gpusim_array){x, GPUSIM_F32, 2, .shape = {3, 2}}));
  host_load(&host);
  for (int i = 0; i < 2; i++) { // the default is not left as the last run wrote it
    host_run(&host);
    CHECK_NEAR(((double *)host_result(&host, "sums", NULL, GPUSIM_F64).data)[2], 65, 0);
  }
  CHECK_OK(&host, host_bind(&host, "sums", sums, GPUSIM_F64, 3));
  host_run(&host);
  CHECK(sums[0] == 121 && sums[1] == 43 && sums[2] == 65);
  x[2][1] = 7, sums[1] = 0;
  host_run(&host);
  CHECK(sums[0] == 142 && sums[1] == 43 && sums[2] == 140);

  x[1][0] = -1;
  CHECK_REFUSES(&host, gpusim_run_loaded(session), GPUSIM_FAILED, "negative");
  CHECK(sums[0] == 142 && sums[2] == 140 && !gpusim_json(session));
  x[1][0] = 3;
  host_run(&host);
  CHECK(sums[0] == 163 && sums[1] == 86 && sums[2] == 215);

  static const double fixed[3] = {1, 1, 1};
  gpusim_array read_only = {(void *)fixed, GPUSIM_F64, 1, {3}, .is_read_only = true};
  CHECK_OK(&host, gpusim_bind(session, "sums", NULL, &read_only));
  for (int i = 0; i < 2; i++) CHECK_NEAR((host_run(&host), host_real(&host, "sums", NULL)), 22, 0);
  CHECK_INT(host.loads, 1);

  CHECK_OK(&host, host_bind(&host, "sums", sums, GPUSIM_F64, 3));
  CHECK_OK(&host, gpusim_run(session, host.path));
  CHECK(sums[0] == 184);
  host_close(&host);
}

static inline void check_records(const char *backend) {
  host host;
  host_open(
      &host, backend,
      "local p = gs.input('p', {fields = {{'id', 'u16'}, {'x', 'f64'}}, layout = 'aosoa(2)'})\n"
      "return gs.model {samples = #p, integrand = function(i, ctx)\n"
      "  local old = p:get(i); p:set(i, {x = old.x * old.id, id = i})\n"
      "  ctx.out.seen:add {x = old.x, id = old.id}\n"
      "end, reduce = {p = p, seen = gs.collect {capacity = 8,\n"
      "  fields = {{'x', 'f32'}, {'id', 'i32'}}}}}");
  struct {
    double x;
    char spare;
    uint16_t id;
  } points[3] = {{0.5, 'a', 4}, {1.5, 'b', 6}, {2.5, 'c', 8}};
  gpusim_array x = {&points->x, GPUSIM_F64, 1, {3}, .stride = sizeof *points};
  gpusim_array id = {&points->id, GPUSIM_U16, 1, {2}, .stride = sizeof *points};
  CHECK_OK(&host, gpusim_bind(host.session, "p", "x", &x));
  CHECK_REFUSES(&host, gpusim_load(host.session, host.path), GPUSIM_USAGE,
                "must have the type {id: u16, x: f64}, not {x: f64}");
  CHECK_OK(&host, gpusim_bind(host.session, "p", "id", &id));
  CHECK_REFUSES(&host, gpusim_load(host.session, host.path), GPUSIM_USAGE, "different shapes");
  id.shape[0] = 3;
  CHECK_OK(&host, gpusim_bind(host.session, "p", "id", &id));
  host_load(&host);
  host_run(&host);
  CHECK(points[2].x == 20 && points[2].spare == 'c' && points[2].id == 3 && points[0].x == 2);
  const double *xs = host_result(&host, "p", "value.x", GPUSIM_F64).data;
  CHECK(xs[0] == 2 && xs[1] == 9 && xs[2] == 20);
  gpusim_array seen = host_result(&host, "seen", "value.id", GPUSIM_I32);
  CHECK(seen.rank == 1 && seen.shape[0] == 3);
  CHECK(memcmp(seen.data, (int32_t[]){4, 6, 8}, 3 * sizeof(int32_t)) == 0);
  host_close(&host);
}

static inline void check_offsets_may_change(const char *backend) {
  host host;
  host_open(&host, backend,
            "return gs.model {samples = gs.segments {offsets = gs.input('offsets')},\n"
            "  integrand = function(row, ctx) ctx.out.rows:add(row * 1.0) end,\n"
            "  reduce = {rows = gs.sum {per = 'segment'}}}");
  int32_t offsets[] = {0, 1, 4};
  CHECK_OK(&host, host_bind(&host, "offsets", offsets, GPUSIM_I32, 3));
  host_load(&host);
  host_run(&host);
  CHECK_NEAR(host_real(&host, "rows", NULL), 1, 0);
  offsets[1] = 5;
  CHECK_REFUSES(&host, gpusim_run_loaded(host.session), GPUSIM_FAILED, "must not decrease");
  offsets[2] = 7;
  host_run(&host);
  const double *rows = host_result(&host, "rows", NULL, GPUSIM_F64).data;
  CHECK(rows[0] == 15 && rows[1] == 13);
  CHECK_INT(host.loads, 1);
  host_close(&host);
}

static inline void *sweep_own_session(void *backend) {
  host host;
  host_open(&host, backend,
            "assert(not seen); seen = true\n"
            "local x, scale = gs.input('x'), gs.param('scale', 1)\n"
            "return gs.model {samples = 5000, reduce = {total = gs.sum()},\n"
            "  integrand = function(_, ctx) ctx.out.total:add(x:get(1) * scale()) end}");
  double x = gettid();
  CHECK_OK(&host, host_bind(&host, "x", &x, GPUSIM_F64, 1));
  for (int i = 0; i < 20; i++) {
    x += 1;
    if (i % 5 == 0) host_load(&host);
    CHECK_OK(&host, gpusim_set_param(host.session, "scale", i));
    CHECK_NEAR(host_total(&host), 5000 * x * i, 0);
  }
  host_close(&host);
  return NULL;
}

static inline void check_two_threads(const char *backend) {
  pthread_t other;
  CHECK(pthread_create(&other, NULL, sweep_own_session, (void *)backend) == 0);
  sweep_own_session((void *)backend);
  CHECK(pthread_join(other, NULL) == 0);
}

static inline void check_embedding(const char *backend) {
  check_params_seed_and_samples(backend);
  check_bound_arrays(backend);
  check_records(backend);
  check_offsets_may_change(backend);
  check_two_threads(backend);
}

#endif

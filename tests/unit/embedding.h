// A session with a model written on the spot, for tests that use gpusim.h as a host program does.
#ifndef GS_TESTS_UNIT_EMBEDDING_H
#define GS_TESTS_UNIT_EMBEDDING_H

#include "driver/api/gpusim.h"
#include "tests/unit/check.h"

#include <unistd.h>

typedef struct host {
  gpusim_session *session;
  char path[64];
  int loads;
  char last_note[256];
} host;

#define CHECK_OK(host, call) CHECK_THAT((call) == GPUSIM_OK, "%s", gpusim_error((host)->session))
#define CHECK_REFUSES(host, call, status, part)                                                    \
  (CHECK_INT(call, status), CHECK_CONTAINS(gpusim_error((host)->session), part))

static inline void host_hear(void *data, const char *text) {
  host *host = data;
  if (strcmp(text, "loading") == 0)
    host->loads++;
  else
    snprintf(host->last_note, sizeof host->last_note, "%s", text);
}

// The text starts on line 1, and can use `gs`.
static inline void host_open(host *host, const char *backend, const char *text) {
  *host = (struct host){gpusim_new(), .path = P_tmpdir "/gpusim-model-XXXXXX"};
  CHECK(host->session);
  FILE *file = fdopen(mkstemp(host->path), "w");
  CHECK(file);
  fprintf(file, "local gs = require 'gpusim'; gs.note('loading'); %s", text);
  CHECK(fclose(file) == 0);
  gpusim_on_note(host->session, host_hear, host);
  CHECK_OK(host, gpusim_set(host->session, GPUSIM_BACKEND, backend));
}

static inline void host_close(host *host) {
  gpusim_free(host->session);
  CHECK(unlink(host->path) == 0);
}

static inline void host_load(host *host) {
  CHECK_OK(host, gpusim_load(host->session, host->path));
}

static inline void host_run(host *host) {
  CHECK_OK(host, gpusim_run_loaded(host->session));
}

static inline gpusim_status host_bind(host *host, const char *name, void *data, gpusim_type type,
                                      int64_t count) {
  return gpusim_bind(host->session, name, NULL, &(gpusim_array){data, type, 1, .shape = {count}});
}

static inline gpusim_array host_result(host *host, const char *name, const char *field,
                                       gpusim_type type) {
  gpusim_array array;
  CHECK_OK(host, gpusim_result(host->session, name, field, &array));
  CHECK_INT(array.type, type);
  return array;
}

static inline double host_real(host *host, const char *name, const char *field) {
  return *(double *)host_result(host, name, field, GPUSIM_F64).data;
}

static inline int64_t host_integer(host *host, const char *name, const char *field) {
  return *(int64_t *)host_result(host, name, field, GPUSIM_I64).data;
}

// Runs, and gives the value of the result `total`.
static inline double host_total(host *host) {
  host_run(host);
  return host_real(host, "total", NULL);
}

#endif

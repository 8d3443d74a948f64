#include "runtime/cpu_model.h"

#include "runtime/status.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The fields of /proc/cpuinfo that name a model and its features on x86 and Arm. Others, such as
// the clock rate, change from run to run.
static const char *const IDENTIFYING_FIELDS[] = {"vendor_id", "cpu family", "model",
                                                 "flags",     "Features",   "CPU "};

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Reads the first processor's paragraph.
static void read_fields(FILE *cpuinfo, FILE *identity, gs_cpu_model *model) {
  char *line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, cpuinfo) > 1) {
    for (int i = 0; i < GS_COUNT(IDENTIFYING_FIELDS); i++)
      if (starts_with(line, IDENTIFYING_FIELDS[i])) fputs(line, identity);
    const char *value = strstr(line, ": ");
    if (value && starts_with(line, "model name"))
      snprintf(model->name, sizeof model->name, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
  }
  free(line);
}

bool gs_cpu_model_read(gs_cpu_model *model, gs_status *status) {
  *model = (gs_cpu_model){.name = "CPU"};
  FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
  if (!cpuinfo)
    return GS_FAIL(status, "cannot read /proc/cpuinfo: %s. Mount /proc, or use --backend lua",
                   strerror(errno));
  size_t size;
  FILE *identity = open_memstream(&model->identity, &size);
  if (identity) read_fields(cpuinfo, identity, model);
  bool done = identity && fclose(identity) == 0 && !ferror(cpuinfo);
  if (!done) {
    gs_status_set(status, "cannot identify the processor: %s", strerror(errno));
    free(model->identity);
  }
  fclose(cpuinfo);
  return done;
}

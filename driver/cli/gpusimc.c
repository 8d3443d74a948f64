// gpusimc: exports a model as CUDA, shows its kernels in other forms, and reports what they need.
#include "driver/api/session.h"
#include "driver/cli/command.h"
#include "support/output_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char NAME[] = "gpusimc";

static const gs_option OPTIONS[] = {
    {GS_OPTION_OUTPUT_FILE, "output", 'o', "FILE",
     "write the code there (default: standard output)"},
    {GS_OPTION_HEADER, "header", 0, "FILE", "write the C interface of the cuda code there"},
    {GPUSIM_PREFIX, "prefix", 0, "P", "start its names with P (default: the model's name)"},
    {GPUSIM_KERNEL, "kernel", 0, "NAME", "take only that one of a drive's kernels"},
    {GPUSIM_SAMPLES, "samples", 'n', "N", "the default count, for which VEGAS is trained"},
    {GPUSIM_SEED, "seed", 0, "S", "the default seed, with which VEGAS is trained"},
    {GPUSIM_BACKEND, "backend", 0, "B", "where VEGAS is trained: auto, cuda, cpu or lua"},
    {GPUSIM_EMIT, "emit", 0, "KIND", "cuda, kernel, c, ir, ptx or cubin (default: by FILE)"},
    {GPUSIM_AFTER, "after", 0, "PASS", "with --emit ir: stop after that pass of the compiler"},
    {GPUSIM_ARCH, "arch", 0, "ARCH", "the GPU to compile for (default: sm_90)"},
    {GS_OPTION_DEFINE, "define", 'D', "NAME=VALUE", "set a gs.const or gs.param; may be repeated"},
    {GPUSIM_DERIVATIVES, "derivatives", 0, "NAMES", "differentiate by these params, such as a,b"},
    {GPUSIM_BLOCK, "block", 0, "N", "threads in a CUDA block, a multiple of 32"},
    {GPUSIM_UNCHECKED, "unchecked", 0, NULL, "leave most run-time checks out of the kernel"},
    {GPUSIM_TRAP_NAN, "trap-nan", 0, NULL, "stop at the first operation that makes a NaN"},
    {GPUSIM_REPRODUCIBLE, "reproducible", 0, NULL,
     "give the same bits however the work is divided"},
    {GS_OPTION_REPORT, "report", 0, NULL, "print what each kernel needs, does and keeps live"},
    {GS_OPTION_JSON, "json", 0, NULL, "print the report as JSON"},
    {GPUSIM_AGAINST, "against", 0, "OLD.json", "with --report: show the changes since that report"},
    {GPUSIM_MAX_REGISTERS, "max-registers", 0, "N", "exit with 1 if a kernel needs more"},
    {GPUSIM_LINE_INFO, "line-info", 0, NULL, "let NVIDIA's tools point at the Lua source"},
    {GPUSIM_UNTUNED, "untuned", 0, NULL, "ignore what gpusim-run --tune has stored"},
    {GS_OPTION_HELP, "help", 'h', NULL, "print this help"},
    {GS_OPTION_VERSION, "version", 0, NULL, "print the version"},
    {0},
};

static const char *kind_to_emit(const gs_arguments *arguments) {
  static const char *const endings[] = {".c", ".ir", ".ptx", ".cubin", NULL};
  if (arguments->given[GPUSIM_EMIT]) return arguments->given[GPUSIM_EMIT];
  const char *path = arguments->given[GS_OPTION_OUTPUT_FILE];
  const char *ending = path ? strrchr(path, '.') : NULL;
  for (const char *const *known = endings; ending && *known; known++)
    if (strcmp(ending, *known) == 0) return ending + 1;
  return "cuda";
}

static bool is_same_file(const char *path, const char *other_path) {
  struct stat status, other;
  return stat(path, &status) == 0 && stat(other_path, &other) == 0 &&
         status.st_dev == other.st_dev && status.st_ino == other.st_ino;
}

static const char *find_header_conflict(const gs_arguments *arguments) {
  const char *const *given = arguments->given;
  const char *path = given[GS_OPTION_OUTPUT_FILE], *header = given[GS_OPTION_HEADER];
  if ((header || given[GPUSIM_PREFIX]) && strcmp(kind_to_emit(arguments), "cuda") != 0)
    return "--header and --prefix need --emit cuda";
  if (!header) return NULL;
  if (given[GS_OPTION_REPORT] && !path) return "--header with --report needs -o FILE";
  if (is_same_file(header, arguments->model_path))
    return "--header names the model itself; choose another file";
  if (given[GPUSIM_AGAINST] && is_same_file(header, given[GPUSIM_AGAINST]))
    return "--header names the report of --against; choose another file";
  return path && (strcmp(path, header) == 0 || is_same_file(path, header))
             ? "-o and --header name the same file"
             : NULL;
}

// NULL if the options make sense together.
static const char *find_conflict(const gs_arguments *arguments) {
  const char *const *given = arguments->given, *path = given[GS_OPTION_OUTPUT_FILE];
  if (given[GS_OPTION_JSON] && !given[GS_OPTION_REPORT]) return "--json needs --report";
  if (given[GPUSIM_AGAINST] && !given[GS_OPTION_REPORT]) return "--against needs --report";
  if (given[GPUSIM_AFTER] && strcmp(kind_to_emit(arguments), "ir") != 0)
    return "--after needs --emit ir";
  if (given[GS_OPTION_REPORT] && given[GPUSIM_EMIT] && !path)
    return "--emit with --report needs -o FILE, since the report takes standard output";
  if (path && is_same_file(path, arguments->model_path))
    return "-o names the model itself; choose another file";
  if (path && given[GPUSIM_AGAINST] && is_same_file(path, given[GPUSIM_AGAINST]))
    return "-o names the report of --against; it is where the code goes";
  if (!path && strcmp(kind_to_emit(arguments), "cubin") == 0 && isatty(STDOUT_FILENO))
    return "a cubin is binary, and standard output is a terminal; use -o FILE";
  return find_header_conflict(arguments);
}

static bool put_code(FILE *file, const void *session) {
  size_t size;
  const char *code = gpusim_code(session, &size);
  return fwrite(code, 1, size, file) == size;
}

// An exported file starts with its header.
static bool put_header(FILE *file, const void *session) {
  size_t size;
  const char *code = gpusim_code(session, &size);
  size = (size_t)(strstr(code, "\n// ======== The kernels") - code);
  return fwrite(code, 1, size, file) == size;
}

static gpusim_status write_file(const gpusim_session *session, const char *path,
                                bool (*put)(FILE *file, const void *session)) {
  if (!path) {
    put(stdout, session); // gs_command_main looks for a failure
    return GPUSIM_OK;
  }
  int error = gs_output_file_write(path, put, session);
  if (!error) return GPUSIM_OK;
  return gs_command_fail(NAME, GPUSIM_FAILED, "cannot write %s: %s", path, strerror(error));
}

static gpusim_status compile(gpusim_session *session, const gs_arguments *arguments) {
  const char *conflict = find_conflict(arguments), *path = arguments->given[GS_OPTION_OUTPUT_FILE];
  if (conflict) return gs_command_fail(NAME, GPUSIM_USAGE, "%s", conflict);
  if (gpusim_set(session, GPUSIM_PRINT, "stderr") != GPUSIM_OK ||
      gpusim_set(session, GPUSIM_EMIT, kind_to_emit(arguments)) != GPUSIM_OK)
    return gs_command_conclude(NAME, session);
  if (arguments->given[GS_OPTION_REPORT]) {
    gpusim_status status = gpusim_report(session, arguments->model_path);
    gs_command_print_result(session, arguments); // also when it is past its budget
    if (status != GPUSIM_OK || !path) return gs_command_conclude(NAME, session);
    gpusim_set(session, GPUSIM_MAX_REGISTERS,
               NULL); // a second check would compile all kernels again
  }
  const char *header = arguments->given[GS_OPTION_HEADER];
  session->code_path = path;
  session->header_path = header;
  if (gpusim_emit(session, arguments->model_path) != GPUSIM_OK)
    return gs_command_conclude(NAME, session);
  gpusim_status status = header ? write_file(session, header, put_header) : GPUSIM_OK;
  return status == GPUSIM_OK ? write_file(session, path, put_code) : status;
}

int main(int argc, char **argv) {
  (void)argc;
  const gs_command command = {NAME,
                              "Compiles a model to a CUDA file for your own program. Needs no GPU.",
                              OPTIONS, compile};
  return gs_command_main(&command, argv);
}

#include "driver/api/plotter.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// From the folder of the command or library, in the build's tree and in an installed one.
static const char *const PACKAGE_FOLDERS[] = {GS_PYTHON_PACKAGE_FOLDERS};

// Both leave the current folder off Python's path, since its files could hide any module.
#define SCRIPT_START                                                                               \
  "import sys\n"                                                                                   \
  "sys.path[:] = filter(None, sys.path)\n"                                                         \
  "from importlib import util\n"
static const char PROBE[] = SCRIPT_START
    "sys.exit(sys.version_info < (3, 10) or not all(map(util.find_spec, ['numpy', 'matplotlib'])))";
// The package's neighbours stay off the path too: they may be built for another Python.
static const char DRAW[] =
    SCRIPT_START "spec = util.spec_from_file_location('gpusim', sys.argv[1] + '/__init__.py')\n"
                 "sys.modules['gpusim'] = util.module_from_spec(spec)\n"
                 "spec.loader.exec_module(sys.modules['gpusim'])\n"
                 "from gpusim._plots.files import main\n"
                 "main(*sys.argv[2:])";

static const char *find_package(gs_context *context) {
  Dl_info symbol;
  struct link_map *own = NULL;
  dladdr1(PROBE, &symbol, (void **)&own, RTLD_DL_LINKMAP);
  char binary[PATH_MAX];
  if (!realpath(own && *own->l_name ? own->l_name : "/proc/self/exe", binary))
    gs_throw(context, "--plot cannot find where gpusim is installed: %s", strerror(errno));
  *strrchr(binary, '/') = '\0';
  for (int i = 0; i < GS_COUNT(PACKAGE_FOLDERS); i++) {
    const char *package = gs_format(context, "%s/%s", binary, PACKAGE_FOLDERS[i]);
    if (access(gs_format(context, "%s/_plots/files.py", package), R_OK) == 0) return package;
  }
  gs_throw(context, "--plot needs gpusim's Python package, which is not installed with %s", binary);
}

// Sends the standard output and error to `log`. Returns whether the program ran and succeeded.
static bool run_program(const char *const *words, int log) {
  posix_spawn_file_actions_t actions;
  if (posix_spawn_file_actions_init(&actions) != 0) return false;
  pid_t child = 0;
  bool has_started =
      posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO) == 0 &&
      posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO) == 0 &&
      posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  int outcome = -1;
  while (has_started && waitpid(child, &outcome, 0) < 0 && errno == EINTR) continue;
  return outcome == 0;
}

static bool can_draw(const char *python) {
  int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  bool can = run_program((const char *[]){python, "-c", PROBE, NULL}, nowhere);
  if (nowhere >= 0) close(nowhere);
  return can;
}

gs_plotter gs_plotter_find(gs_context *context) {
  const char *package = find_package(context), *chosen = getenv("GPUSIM_PYTHON");
  if (chosen && *chosen) {
    if (can_draw(chosen)) return (gs_plotter){gs_format(context, "%s", chosen), package};
    gs_throw(context,
             "--plot needs Python 3.10 with NumPy and matplotlib, and GPUSIM_PYTHON, which is "
             "'%s', has not got them",
             chosen);
  }
  // The first on the path may be a private one that lacks the system's packages.
  static const char *const PYTHONS[] = {"python3", "/usr/bin/python3"};
  for (int i = 0; i < GS_COUNT(PYTHONS); i++)
    if (can_draw(PYTHONS[i])) return (gs_plotter){PYTHONS[i], package};
  gs_throw(context, "--plot needs Python 3.10 with NumPy and matplotlib: install them (apt install "
                    "python3-matplotlib), or set GPUSIM_PYTHON to a Python that has them");
}

typedef struct transcript {
  gs_context *context;
  int file;
  const char *start, *end;
} transcript;

static void read_transcript(void *data) {
  transcript *said = data;
  struct stat facts;
  size_t size = fstat(said->file, &facts) == 0 ? (size_t)facts.st_size : 0;
  char *text = gs_alloc(said->context, size + 1);
  ssize_t length = pread(said->file, text, size, 0);
  said->start = text;
  said->end = text + (length > 0 ? length : 0);
}

void gs_plotter_draw(gs_context *context, gs_plotter plotter, gs_datum *run,
                     gs_result_folder folder, void (*tell)(void *data, const char *text),
                     void *data) {
  // This draft cannot list the pictures yet, so it is written again later.
  const char *draft = gs_result_draft_path(context, folder, "result.json");
  gs_result_write_json(context, run, folder);
  transcript said = {context, .file = memfd_create("gpusim-plot", MFD_CLOEXEC)};
  const char *words[] = {plotter.python, "-c",        DRAW, plotter.package,
                         folder.drafts,  folder.name, NULL};
  bool has_drawn = said.file >= 0 && run_program(words, said.file);
  bool is_read = gs_protect(context, read_transcript, &said);
  if (said.file >= 0) close(said.file);
  unlink(draft);
  if (!is_read) gs_rethrow(context);
  // Each message lies between zero bytes, and starts with its kind. The rest is Python's own.
  const char *other = "";
  for (const char *text = said.start; text < said.end; text += strlen(text) + 1) {
    if (*text == '\2') gs_throw(context, "%s", text + 1);
    if (*text == '\1')
      tell(data, text + 1);
    else if (*text)
      other = text;
  }
  if (!has_drawn)
    tell(data, gs_format(context, "warning: %s did not finish the pictures%s%s", plotter.python,
                         *other ? ":\n" : "", other));
}

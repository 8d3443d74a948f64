#include "runtime/cpu_compiler.h"

#include "runtime/status.h"
#include "support/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const COMMON_OPTIONS[] = {
    "-O2",
    "-march=native",
    "-fwrapv",
    "-fno-math-errno",
    "-fno-trapping-math", // so that idle lanes may compute both sides of a choice
    "-fopenmp-simd",
#ifdef __x86_64__
    "-mprefer-vector-width=512",
#endif
    "-fno-strict-aliasing",
    "-Werror=implicit-function-declaration", // it would compile to wrong numbers
    "-shared",
    "-fPIC",
    "-Wl,-Bsymbolic", // a kernel's function named like one of libc's stays the kernel's own
};

enum { MAX_COMPILER_WORDS = 32, MAX_WORDS = MAX_COMPILER_WORDS + GS_COUNT(COMMON_OPTIONS) + 8 };

typedef struct command {
  gs_path program;
  gs_path split;      // $CC with a zero byte after each word
  int compiler_words; // how many of the words come from $CC
  int count;
  const char *words[MAX_WORDS]; // followed by NULL
} command;

static void add_word(command *command, const char *word) {
  command->words[command->count++] = word;
}

static bool is_program(const char *path) {
  struct stat facts;
  return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

static bool find_program(const char *name, gs_path *path) {
  if (strchr(name, '/'))
    return snprintf(path->text, sizeof path->text, "%s", name) < PATH_MAX && is_program(path->text);
  const char *folder = getenv("PATH");
  if (!folder) folder = "/usr/bin:/bin";
  while (*folder) {
    int length = (int)strcspn(folder, ":");
    if (snprintf(path->text, sizeof path->text, "%.*s/%s", length, folder, name) < PATH_MAX &&
        is_program(path->text))
      return true;
    folder += length + (folder[length] == ':');
  }
  return false;
}

// $CC is a program, whose path may have spaces, or a program and its arguments ("ccache gcc").
static bool start_command(command *command, gs_unit unit, gs_status *status) {
  const char *compiler = getenv("CC");
  if (!compiler || !*compiler) compiler = "cc";
  *command = (struct command){0};
  if (find_program(compiler, &command->program)) {
    add_word(command, command->program.text);
  } else {
    bool fits = snprintf(command->split.text, PATH_MAX, "%s", compiler) < PATH_MAX;
    char *rest, *word = strtok_r(command->split.text, " \t", &rest);
    for (; word && command->count < MAX_COMPILER_WORDS; word = strtok_r(NULL, " \t", &rest))
      add_word(command, word);
    if (word || !fits)
      return GS_FAIL(status, "CC is too long: put that command in a script, and set CC to it");
    if (command->count == 0 || !find_program(command->words[0], &command->program))
      return GS_FAIL(status,
                     "the cpu back end needs a C compiler, and '%s' was not found: install one "
                     "(apt install gcc), set CC to one, or use --backend lua",
                     compiler);
  }
  command->compiler_words = command->count;
  for (int i = 0; i < GS_COUNT(COMMON_OPTIONS); i++) add_word(command, COMMON_OPTIONS[i]);
  // Not -ffast-math: it drops NaN checks, reorders compensated sums, and links start-up code that
  // flushes the whole process's subnormals to zero.
  add_word(command, unit.fast_math ? "-ffp-contract=fast" : "-ffp-contract=off");
  if (unit.fast_math) add_word(command, "-freciprocal-math");
  return true;
}

bool gs_cpu_compiler_identify(gs_unit unit, gs_cache_key *key, gs_status *status) {
  command command;
  if (!start_command(&command, unit, status)) return false;
  for (int i = 0; i < command.count; i++) {
    gs_cache_key_add(key, command.words[i]);
    gs_path program;
    if (i < command.compiler_words && find_program(command.words[i], &program) &&
        !gs_cache_key_add_file(key, program.text))
      return GS_FAIL(status, "cannot inspect the C compiler %s: %s. Set CC to another",
                     program.text, strerror(errno));
  }
  return true;
}

// Returns an errno value, as posix_spawn does.
static int spawn(const command *command, const char *log, pid_t *child) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return error;
  error = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
  if (!error) error = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  if (!error)
    error =
        posix_spawn(child, command->program.text, &actions, NULL, (char **)command->words, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// GCC's driver leaves its children running. A process group would reach them, but would keep the
// terminal's signals from them.
static void end_with_children(pid_t process) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/children", (int)process, (int)process);
  char children[1024] = "";
  FILE *list = fopen(path, "re");
  if (list && !fgets(children, sizeof children, list)) children[0] = '\0';
  if (list) fclose(list);
  kill(process, SIGTERM);
  char *next = children;
  for (long child = 0; (child = strtol(next, &next, 10)) > 0;) end_with_children((pid_t)child);
}

// Returns what waitpid does.
static pid_t await(pid_t child, gs_stop *stop, int *outcome) {
  const struct timespec pause = {.tv_nsec = 1000000};
  while (gs_stop_is_possible(stop) && !gs_stop_is_due(stop)) {
    pid_t ended = waitpid(child, outcome, WNOHANG);
    if (ended != 0) return ended;
    nanosleep(&pause, NULL);
  }
  if (gs_stop_is_due(stop)) end_with_children(child);
  return waitpid(child, outcome, 0);
}

static bool run(const command *command, const char *log_path, gs_stop *stop, gs_status *status) {
  const char *program = command->program.text;
  pid_t child;
  int error = spawn(command, log_path, &child);
  if (error)
    return GS_FAIL(status, "cannot start the C compiler %s: %s. Set CC to one that works", program,
                   strerror(error));
  int outcome;
  while (await(child, stop, &outcome) < 0)
    if (errno != EINTR)
      return GS_FAIL(status, "lost track of the C compiler %s: %s", program, strerror(errno));
  if (WIFSIGNALED(outcome))
    return GS_FAIL(status, "the C compiler %s was stopped (%s): it may have run out of memory",
                   program, strsignal(WTERMSIG(outcome)));
  if (WEXITSTATUS(outcome) == 0) return true;
  gs_bytes log = {0};
  const char *said = gs_file_read(log_path, &log) ? log.data : strerror(errno);
  gs_status_set(status,
                "the C compiler %s failed on the kernel, with status %d. Set CC to a working GCC "
                "or Clang; if it is one, please report this with the model%s%s",
                program, WEXITSTATUS(outcome), *said ? ":\n" : "", said);
  free(log.data);
  return false;
}

static bool write_source(const char *path, const char *source) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  return descriptor >= 0 &&
         gs_file_finish(descriptor, gs_file_write(descriptor, source, strlen(source)));
}

static bool fail_temporary(const char *folder, gs_status *status) {
  return GS_FAIL(status,
                 "cannot write temporary files in %s: %s. Set TMPDIR to a folder you can write to",
                 folder, strerror(errno));
}

static bool compile_in(const char *folder, gs_unit unit, gs_bytes *library, gs_status *status) {
  command command;
  gs_path source, output, log;
  if (!start_command(&command, unit, status)) return false;
  if (!gs_path_join(&source, folder, "kernel.c") || !gs_path_join(&output, folder, "kernel.so") ||
      !gs_path_join(&log, folder, "log") || !write_source(source.text, unit.source))
    return fail_temporary(folder, status);
  add_word(&command, source.text);
  add_word(&command, "-o");
  add_word(&command, output.text);
  add_word(&command, "-lm");
  if (!run(&command, log.text, unit.stop, status)) return false;
  return gs_file_read(output.text, library) ||
         GS_FAIL(status, "the C compiler %s made no library (%s): set CC to GCC or Clang",
                 command.program.text, strerror(errno));
}

static int remove_visited(const char *path, const struct stat *facts, int type, struct FTW *walk) {
  (void)facts, (void)type, (void)walk;
  return remove(path);
}

bool gs_cpu_compile(gs_unit unit, gs_warner warner, gs_bytes *library, gs_status *status) {
  const char *temporary = getenv("TMPDIR");
  if (!temporary || !*temporary) temporary = P_tmpdir;
  gs_path folder;
  if (!gs_path_join(&folder, temporary, "gpusim-XXXXXX") || !mkdtemp(folder.text))
    return fail_temporary(temporary, status);
  bool done = compile_in(folder.text, unit, library, status);
  if (nftw(folder.text, remove_visited, 1, FTW_DEPTH | FTW_PHYS) != 0)
    gs_warner_say(warner, "cannot remove the temporary folder %s: %s", folder.text,
                  strerror(errno));
  return done;
}

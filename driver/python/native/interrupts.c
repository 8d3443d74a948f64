#include "driver/python/native/native.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

// A handler has no argument to find these by.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
static _Atomic(gs_python_watch *) innermost;
static struct sigaction pythons_action;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static void handle(int number, siginfo_t *facts, void *context) {
  int error = errno;
  if (syscall(SYS_gettid) != getpid()) {
    syscall(SYS_tgkill, getpid(), getpid(), number); // only its own thread may interrupt a session
  } else {
    for (gs_python_watch *watch = innermost; watch; watch = watch->outer)
      gpusim_interrupt(watch->session);
    if (pythons_action.sa_flags & SA_SIGINFO)
      pythons_action.sa_sigaction(number, facts, context);
    else if (pythons_action.sa_handler != SIG_IGN && pythons_action.sa_handler != SIG_DFL)
      pythons_action.sa_handler(number);
  }
  errno = error;
}

void gs_python_start_watch(gs_python_watch *watch, gpusim_session *session) {
  *watch = (gs_python_watch){session, innermost};
  innermost = watch;
  const struct sigaction action = {.sa_sigaction = handle,
                                   .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
  if (watch->outer) return;
  sigaction(SIGINT, NULL, &pythons_action); // first, since the handler may run at once
  sigaction(SIGINT, &action, NULL);
}

void gs_python_end_watch(const gs_python_watch *watch) {
  if (!watch->outer) sigaction(SIGINT, &pythons_action, NULL);
  innermost = watch->outer;
}

#include "driver/cli/signals.h"

#include "driver/api/session.h"
#include "support/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

// `timeout` and some launchers signal both the process and its group, which is meant as one.
enum { SAME_REQUEST_MILLISECONDS = 200 };
// A model that computes on the host gets so long to come to a launch, or to its end.
enum { PATIENCE_SECONDS = 1 };

// A handler has no argument to find these by.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
static _Atomic(gpusim_session *) stoppable;
static atomic_int first_signal;
static atomic_llong first_moment;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static void lose_patience(int number) {
  gpusim_session *session = stoppable;
  if (gettid() != getpid())
    tgkill(getpid(), getpid(), number);
  else if (session)
    gs_session_lose_patience(session);
}

static void handle(int number) {
  long long moment = (long long)(1000 * gs_seconds_now());
  long long first = 0;
  if (atomic_compare_exchange_strong(&first_moment, &first, moment)) {
    first_signal = number;
    gpusim_session *session = stoppable;
    if (session) gpusim_stop(session);
    const struct sigaction action = {.sa_handler = lose_patience, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    alarm(PATIENCE_SECONDS);
  } else if (moment - first >= SAME_REQUEST_MILLISECONDS) {
    signal(number, SIG_DFL);
    raise(number);
  }
}

void gs_signals_catch(gpusim_session *session) {
  stoppable = session;
  const struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGUSR1, &action, NULL); // the one that mpirun passes on without ending the job
  // A write past the limit on a file's size then fails with a message, as on a full disk.
  signal(SIGXFSZ, SIG_IGN);
}

void gs_signals_release(void) {
  stoppable = NULL;
}

int gs_signals_exit_status(int status) {
  enum { AFTER_SIGNAL = 128 }; // plus its number, as shells have it
  if (status != GPUSIM_OK && first_signal) return AFTER_SIGNAL + first_signal;
  return status == GPUSIM_STOPPED ? GPUSIM_FAILED : status;
}

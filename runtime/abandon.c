#include "runtime/abandon.h"

#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NANOSECONDS_A_LOOK = 10000000, NANOSECONDS = 1000000000 };
typedef enum task_state { RUNNING, FINISHED, ABANDONED } task_state;

typedef struct task {
  void (*work)(void *data), (*discard)(void *data);
  void *data;
  locale_t locale;
  pid_t process;
  _Atomic task_state state;
} task;

static void *perform(void *given) {
  task *own = given;
  if (own->locale) uselocale(own->locale);
  own->work(own->data);
  uselocale(LC_GLOBAL_LOCALE);
  if (own->locale) freelocale(own->locale);
  if (atomic_exchange(&own->state, FINISHED) == ABANDONED) own->discard(own->data);
  return NULL;
}

// The exit handlers that are older than this one would destroy a library that is still at work.
static void exit_now_if_running(int status, void *given) {
  const task *own = given;
  if (own->state == FINISHED || own->process != getpid()) return;
  fflush(NULL);
  _exit(status);
}

// Signals belong to the program's own threads.
static bool start(pthread_t *thread, task *own) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  own->locale = duplocale(uselocale((locale_t)0));
  bool has_started = pthread_create(thread, NULL, perform, own) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!has_started && own->locale) freelocale(own->locale);
  return has_started;
}

static bool ends_soon(pthread_t thread) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + NANOSECONDS_A_LOOK) / NANOSECONDS;
  until.tv_nsec = (until.tv_nsec + NANOSECONDS_A_LOOK) % NANOSECONDS;
  return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

bool gs_finish_or_abandon(void (*work)(void *data), void (*discard)(void *data), void *data,
                          gs_stop *stop) {
  task *own = gs_stop_is_possible(stop) ? malloc(sizeof *own) : NULL;
  pthread_t thread;
  if (own) *own = (task){work, discard, data, .process = getpid()};
  if (!own || !start(&thread, own)) {
    free(own);
    work(data);
    return true;
  }
  while (!ends_soon(thread)) {
    task_state running = RUNNING;
    if (gs_stop_is_due(stop) && atomic_compare_exchange_strong(&own->state, &running, ABANDONED)) {
      pthread_detach(thread);
      on_exit(exit_now_if_running, own);
      return false;
    }
  }
  free(own);
  return true;
}

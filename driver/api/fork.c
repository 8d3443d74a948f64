// A forked child has none of its parent's OpenMP threads, and would wait for them for ever. So the
// forking thread ends its own first, and both processes start new ones when they need them.
#include <omp.h>
#include <pthread.h>

static void end_threads(void) {
  omp_pause_resource_all(omp_pause_soft);
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(end_threads, NULL, NULL);
}

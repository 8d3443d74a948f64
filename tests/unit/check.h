// Assertions for unit tests. The first one that fails prints its position and ends the test.
#ifndef GS_TESTS_UNIT_CHECK_H
#define GS_TESTS_UNIT_CHECK_H

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The exit status of a test that cannot run on this machine.
enum { CHECK_SKIPPED = 77 };

#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
// The further arguments are printf's, and are evaluated only on failure.
#define CHECK_THAT(condition, ...)                                                                 \
  ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK_INT(actual, expected)                                                                \
  check_int(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
  check_near(__FILE__, __LINE__, #actual, actual, expected, tolerance)
#define CHECK_STRING(actual, expected) check_string(__FILE__, __LINE__, actual, expected)
#define CHECK_CONTAINS(text, part) check_contains(__FILE__, __LINE__, text, part)

__attribute__((format(printf, 3, 4))) static inline _Noreturn void
check_fail(const char *file, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s:%d: check failed: ", file, line);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

// The exit status of a test that needs a GPU, and has none for this reason.
static inline int check_without_gpu(const char *reason) {
  const char *required = getenv("GPUSIM_REQUIRE_GPU");
  if (required && *required && strcmp(required, "0") != 0) {
    fprintf(stderr, "GPUSIM_REQUIRE_GPU is set, but %s\n", reason);
    return EXIT_FAILURE;
  }
  printf("skipped: %s\n", reason);
  return CHECK_SKIPPED;
}

static inline void check_int(const char *file, int line, const char *what, long long actual,
                             long long expected) {
  if (actual != expected) check_fail(file, line, "%s is %lld, not %lld", what, actual, expected);
}

static inline void check_near(const char *file, int line, const char *what, double actual,
                              double expected, double tolerance) {
  if (!(fabs(actual - expected) <= tolerance))
    check_fail(file, line, "%s is %.17g, not %.17g +- %g", what, actual, expected, tolerance);
}

static inline void check_string(const char *file, int line, const char *actual,
                                const char *expected) {
  if (!actual || strcmp(actual, expected) != 0)
    check_fail(file, line, "got \"%s\", not \"%s\"", actual ? actual : "(null)", expected);
}

static inline void check_contains(const char *file, int line, const char *text, const char *part) {
  if (!text || !strstr(text, part))
    check_fail(file, line, "\"%s\" does not contain \"%s\"", text ? text : "(null)", part);
}

#endif

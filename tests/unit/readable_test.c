#include "driver/api/readable.h"
#include "tests/unit/check.h"

static const char *estimate(gs_context *context, double value, double error) {
  gs_estimate parts = gs_readable_estimate(context, value, error);
  return gs_format(context, "%s %s %s", parts.value, parts.error, parts.relative);
}

static void test_estimates(gs_context *context) {
  CHECK_STRING(estimate(context, 3.14159265, 0.001642), "3.1416 0.0016 0.052%");
  CHECK_STRING(estimate(context, 1.23456, 0.0996), "1.23 0.10 8.1%");
  CHECK_STRING(estimate(context, 123456.7, 1234), "123500 1200 1%");
  CHECK_STRING(estimate(context, -0.0001, 0.25), "0.00 0.25 ");
  CHECK_STRING(estimate(context, 0.5, 2), "0.5 2.0 400%");
  CHECK_STRING(estimate(context, 2.480123e-4, 1.1e-8), "2.48012e-04 1.1e-08 0.0044%");
  CHECK_STRING(estimate(context, 9.9999e20, 2.5e18), "1.0000e+21 2.5e+18 0.25%");
  CHECK_STRING(estimate(context, -7e-12, 2.5e-10), "-1e-11 2.5e-10 3571%");
  CHECK_STRING(estimate(context, 0.1, 1e-20), "0.1 1.0e-20 1e-17%");
  CHECK_STRING(estimate(context, 2.5, 0), "2.5 0 ");
  CHECK_STRING(estimate(context, 2.5, NAN), "2.5 undefined ");
  CHECK_STRING(estimate(context, -INFINITY, 1), "-inf 1 ");
}

static void test_counts_and_times(gs_context *context) {
  CHECK_STRING(gs_readable_count(context, 999), "999");
  CHECK_STRING(gs_readable_count(context, 4294967301), "4,294,967,301");
  CHECK_STRING(gs_readable_count(context, -1005), "-1,005");
  CHECK_STRING(gs_readable_seconds(context, 8.5e-4), "850 µs");
  CHECK_STRING(gs_readable_seconds(context, 0.004021), "4.02 ms");
  CHECK_STRING(gs_readable_seconds(context, 0.9999), "1 s");
  CHECK_STRING(gs_readable_seconds(context, 4321), "4321 s");
}

static void test_columns(gs_context *context) {
  gs_rows rows = {0};
  GS_PUSH(context, rows, (gs_row){{"θ", "1", "x"}});
  GS_PUSH(context, rows, (gs_row){{"long", "100", ""}});
  gs_text text = {.context = context};
  gs_readable_add_rows(&text, &rows, "lrL");
  CHECK_STRING(text.bytes, "  θ       1 x\n  long  100\n");
}

int main(void) {
  gs_context context = {0};
  test_estimates(&context);
  test_counts_and_times(&context);
  test_columns(&context);
  gs_context_free(&context);
}

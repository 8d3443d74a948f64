// The parser belongs to the commands, so the library that tests link with lacks it.
#include "driver/api/settings.h"
#include "driver/cli/options.c" // NOLINT(bugprone-suspicious-include)
#include "tests/unit/check.h"

static const gs_option OPTIONS[] = {
    {GPUSIM_SAMPLES, "samples", 'n', "N", ""},
    {GPUSIM_SEED, "seed", 0, "S", ""},
    {GPUSIM_BACKEND, "backend", 0, "B", ""},
    {GPUSIM_BLOCK, "block", 0, "N", ""},
    {GPUSIM_ARCH, "arch", 0, "A", ""},
    {GPUSIM_OUTPUT_FOLDER, "output", 'o', "DIR", ""},
    {GS_OPTION_DEFINE, "define", 'D', "N=V", ""},
    {GS_OPTION_JSON, "json", 0, NULL, ""},
    {GS_OPTION_HELP, "help", 'h', NULL, ""},
    {0},
};

static gs_arguments parse(char *const *words) {
  gpusim_session *session = gpusim_new();
  gs_arguments arguments;
  bool is_valid = gs_options_parse(OPTIONS, words, session, &arguments);
  CHECK(is_valid == (arguments.problem[0] == '\0'));
  gpusim_free(session);
  return arguments;
}

#define PARSE(...) parse((char *const[]){"command", __VA_ARGS__, NULL})
#define CHECK_REFUSED(part, ...)                                                                   \
  do {                                                                                             \
    gs_arguments refused = PARSE(__VA_ARGS__);                                                     \
    CHECK_CONTAINS(refused.problem, part);                                                         \
  } while (0)

static int64_t count(const char *text) {
  int64_t value;
  return gs_parse_count(text, &value) ? value : -1;
}

static void test_counts(void) {
  CHECK_INT(count("4294967301"), 4294967301);
  CHECK_INT(count("1e10"), 10000000000);
  CHECK_INT(count("2.5E+9"), 2500000000);
  CHECK_INT(count("1500e-2"), 15);
  CHECK_INT(count("7."), 7);
  CHECK_INT(count("9.007199254740993e15"), 9007199254740993);
  CHECK_INT(count("9223372036854775807"), INT64_MAX);
  const char *wrong[] = {"",
                         "-1",
                         "1.5",
                         "1e-1",
                         "1e",
                         "1e19",
                         "1,000",
                         "0x10",
                         "1e3x",
                         " 1",
                         "inf",
                         "1..",
                         "9223372036854775808"};
  for (int i = 0; i < GS_COUNT(wrong); i++) CHECK_THAT(count(wrong[i]) == -1, "%s", wrong[i]);
}

static void test_spellings(void) {
  gs_arguments arguments = PARSE("-n1e6", "m.lua", "--seed=7", "-Da=b=c", "--json", "-o", "out");
  CHECK_STRING(arguments.problem, "");
  CHECK_STRING(arguments.model_path, "m.lua");
  CHECK_STRING(arguments.given[GPUSIM_SAMPLES], "1e6");
  CHECK_STRING(arguments.given[GPUSIM_SEED], "7");
  CHECK_STRING(arguments.given[GS_OPTION_DEFINE], "a=b=c");
  CHECK_STRING(arguments.given[GPUSIM_OUTPUT_FOLDER], "out");
  CHECK(arguments.given[GS_OPTION_JSON]);
  CHECK_STRING(PARSE("--", "-odd.lua").model_path, "-odd.lua");
  CHECK_STRING(PARSE("m.lua", "--output=--odd").given[GPUSIM_OUTPUT_FOLDER], "--odd");
  CHECK_STRING(PARSE("-n", "1", "m.lua", "--samples", "2").given[GPUSIM_SAMPLES], "2");
  CHECK_STRING(PARSE("-").model_path, "-");
  CHECK_STRING(PARSE("-h").given[GS_OPTION_HELP], "true");
}

static void test_wrong_usage(void) {
  CHECK_REFUSED("no model", "--json");
  CHECK_REFUSED("needs -D", "m.lua", "dim=8");
  CHECK_REFUSED("did you mean '--samples'?", "--smaples=4");
  CHECK_REFUSED("did you mean '--output'?", "-output", "x");
  CHECK_REFUSED("did you mean '-n'?", "--n", "4");
  CHECK_REFUSED("unknown option '--zzzzzz'", "--zzzzzz");
  CHECK_REFUSED("unknown option '--back'", "--back", "cpu");
  CHECK_REFUSED("unknown option '--s'", "--s", "1");
  CHECK_REFUSED("unknown option '-x'", "m.lua", "-x");
  CHECK_REFUSED("did you mean '--seed'?", "-seed", "1");
  CHECK_REFUSED("expected one model", "m.lua", "--", "--json");
  CHECK_REFUSED("--seed needs a value: --seed S", "m.lua", "--seed");
  CHECK_REFUSED("-n needs a value", "m.lua", "-n");
  CHECK_REFUSED("-o needs a value", "m.lua", "-o", "--json");
  CHECK_REFUSED("--json takes no value", "--json=no");
  CHECK_REFUSED("from 1 to 2^62", "-n", "0");
  CHECK_REFUSED("from 1 to 2^62", "-n", "4611686018427387905");
  CHECK_REFUSED("not '-1'", "--seed", "-1");
  CHECK_REFUSED("multiple of 32", "--block", "100");
  CHECK_REFUSED("did you mean 'cuda'?", "--backend", "CUDA");
  CHECK_REFUSED("like sm_80", "--arch", "90");
  CHECK_REFUSED("name=value", "-D", "dim");
}

int main(void) {
  test_counts();
  test_spellings();
  test_wrong_usage();
}

#include "driver/cli/options.h"

#include "support/spelling.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// getopt_long returns a letter, OPERAND, or FIRST_LONG plus a long option's place in the list.
enum { OPERAND = 1, FIRST_LONG = 256 };

typedef struct getopt_tables {
  char letters[3 + 2 * GS_OPTION_COUNT];
  struct option longs[1 + GS_OPTION_COUNT];
} getopt_tables;

__attribute__((format(printf, 2, 3))) static bool refuse(gs_arguments *arguments,
                                                         const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(arguments->problem, sizeof arguments->problem, format, values);
  va_end(values);
  return false;
}

static getopt_tables tables_for(const gs_option *options) {
  // Operands come in their order, and getopt_long prints no messages of its own.
  getopt_tables tables = {.letters = "-:"};
  char *end = tables.letters + strlen(tables.letters);
  for (int i = 0; options[i].name; i++) {
    int has_value = options[i].value_name ? required_argument : no_argument;
    tables.longs[i] = (struct option){options[i].name, has_value, NULL, FIRST_LONG + i};
    if (options[i].letter) *end++ = options[i].letter;
    if (options[i].letter && options[i].value_name) *end++ = ':';
  }
  return tables;
}

static bool is_name_of(const gs_option *option, const char *word) {
  const char *name = word + strspn(word, "-");
  size_t length = strcspn(name, "=");
  return strlen(option->name) == length && strncmp(option->name, name, length) == 0;
}

// Stricter than getopt_long in two ways. An abbreviation would stop working when a later version
// adds an option, and -output is a slip rather than -o with the value "utput".
static const gs_option *find_option(const gs_option *options, int code, const char *word) {
  if (code >= FIRST_LONG)
    return is_name_of(&options[code - FIRST_LONG], word) ? &options[code - FIRST_LONG] : NULL;
  const gs_option *found = NULL;
  for (const gs_option *option = options; option->name; option++) {
    if (is_name_of(option, word)) return NULL;
    if (option->letter && option->letter == code) found = option;
  }
  return found;
}

static bool refuse_unknown(const gs_option *options, const char *word, gs_arguments *arguments) {
  char name[64];
  const char *start = word + strspn(word, "-");
  snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
  gs_spelling spelling = {.typed = name};
  for (const gs_option *option = options; option->name; option++) {
    if (option->letter && option->letter == name[0] && !name[1])
      return refuse(arguments, "unknown option '%s'; did you mean '-%c'?", word, option->letter);
    gs_spelling_offer(&spelling, option->name);
  }
  if (!spelling.nearest) return refuse(arguments, "unknown option '%s'", word);
  return refuse(arguments, "unknown option '%s'; did you mean '--%s'?", word, spelling.nearest);
}

// `code` is what getopt_long has returned for `word`.
static bool take_option(const gs_option *options, int code, const char *word,
                        gpusim_session *session, gs_arguments *arguments) {
  bool is_refused = code == '?' || code == ':';
  const gs_option *option = find_option(options, is_refused ? optopt : code, word);
  if (!option) return refuse_unknown(options, word, arguments);
  if (code == '?') return refuse(arguments, "--%s takes no value", option->name);
  const char *value = option->value_name ? optarg : "true";
  if (code == ':' || (!strchr(word, '=') && strncmp(value, "--", 2) == 0))
    return refuse(arguments, "%s needs a value: %s %s", word, word, option->value_name);
  arguments->given[option->target] = value;
  gpusim_status status = GPUSIM_OK;
  if (option->target == GS_OPTION_DEFINE) status = gpusim_define(session, value);
  if (option->target < GPUSIM_SETTING_COUNT)
    status = gpusim_set(session, (gpusim_setting)option->target, value);
  return status == GPUSIM_OK || refuse(arguments, "%s", gpusim_error(session));
}

static bool take_model(const char *word, gs_arguments *arguments) {
  if (arguments->model_path)
    return refuse(arguments, "expected one model, but got '%s' and '%s'%s", arguments->model_path,
                  word, strchr(word, '=') ? "; a definition needs -D before it" : "");
  arguments->model_path = word;
  return true;
}

bool gs_options_parse(const gs_option *options, char *const *argv, gpusim_session *session,
                      gs_arguments *arguments) {
  *arguments = (gs_arguments){0};
  getopt_tables tables = tables_for(options);
  int argc = 0;
  while (argv[argc]) argc++;
  optind = 0; // starts afresh
  for (int next = 1, code;
       (code = getopt_long(argc, argv, tables.letters, tables.longs, NULL)) != -1; next = optind) {
    bool is_taken = code == OPERAND ? take_model(optarg, arguments)
                                    : take_option(options, code, argv[next], session, arguments);
    if (!is_taken) return false;
    if (arguments->given[GS_OPTION_HELP] || arguments->given[GS_OPTION_VERSION]) return true;
  }
  for (int i = optind; i < argc; i++) // those after --
    if (!take_model(argv[i], arguments)) return false;
  return arguments->model_path || refuse(arguments, "no model was given");
}

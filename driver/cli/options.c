// getopt_long would accept abbreviations, and take --sampl for neither --sample nor --samples.
#include "driver/cli/options.h"

#include "support/spelling.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static bool refuse(gs_arguments *arguments,
                                                         const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(arguments->problem, sizeof arguments->problem, format, values);
  va_end(values);
  return false;
}

// Sets `value` if the word holds one too, as in --seed=7 or -Ddim=8.
static const gs_option *find_option(const gs_option *options, const char *word,
                                    const char **value) {
  bool is_long = word[1] == '-';
  const char *name = word + 1 + is_long;
  size_t length = strcspn(name, "=");
  for (const gs_option *option = options; option->name; option++) {
    if (strlen(option->name) != length || strncmp(option->name, name, length) != 0) continue;
    if (name[length]) *value = name + length + 1;
    return is_long ? option : NULL; // -output is a slip, not -o with the value "utput"
  }
  for (const gs_option *option = options; option->name && !is_long; option++) {
    if (option->letter != *name || (name[1] && !option->value_name)) continue;
    if (name[1]) *value = name + 1;
    return option;
  }
  return NULL;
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

// Advances `words` if the next word is the option's value.
static bool take_option(const gs_option *options, char *const **words, gpusim_session *session,
                        gs_arguments *arguments) {
  const char *word = **words, *value = NULL;
  const gs_option *option = find_option(options, word, &value);
  if (!option) return refuse_unknown(options, word, arguments);
  if (!option->value_name) {
    if (value) return refuse(arguments, "--%s takes no value", option->name);
    value = "true";
  } else if (!value) {
    value = *++*words;
    if (!value || strncmp(value, "--", 2) == 0)
      return refuse(arguments, "%s needs a value: %s %s", word, word, option->value_name);
  }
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

bool gs_options_parse(const gs_option *options, char *const *words, gpusim_session *session,
                      gs_arguments *arguments) {
  *arguments = (gs_arguments){0};
  for (bool options_ended = false; *words; words++) {
    if (options_ended || (*words)[0] != '-' || (*words)[1] == '\0') {
      if (!take_model(*words, arguments)) return false;
    } else if (strcmp(*words, "--") == 0) {
      options_ended = true;
    } else if (!take_option(options, &words, session, arguments)) {
      return false;
    }
    if (arguments->given[GS_OPTION_HELP] || arguments->given[GS_OPTION_VERSION]) return true;
  }
  return arguments->model_path || refuse(arguments, "no model was given");
}

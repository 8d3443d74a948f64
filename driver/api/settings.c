#include "driver/api/settings.h"

#include "codegen/passes/pipeline.h"
#include "support/spelling.h"
#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

typedef enum rule_kind {
  RULE_TEXT,
  RULE_NAMES, // which only the model can check
  RULE_CHOICE,
  RULE_FLAG,
  RULE_COUNT,
  RULE_TOLERANCE,
  RULE_SECONDS,
  RULE_ARCH,
  RULE_DEVICES,
  RULE_PASS
} rule_kind;

typedef struct setting_rule {
  const char *key;
  rule_kind kind;
  const char *choices[7]; // the first is the default
  const char *expected;
  int64_t least, greatest, multiple;
} setting_rule;

#define COUNT_RULE(key, expected, least, greatest, multiple)                                       \
  { key, RULE_COUNT, {NULL}, expected, least, greatest, multiple }

#define FLAG_RULE(key)                                                                             \
  {                                                                                                \
    key, RULE_FLAG, .choices = { "false", "true" }                                                 \
  }
#define SECONDS_RULE(key)                                                                          \
  { key, RULE_SECONDS, .expected = "a number of seconds above 0" }

static const setting_rule RULES[GPUSIM_SETTING_COUNT] = {
    [GPUSIM_BACKEND] = {"backend", RULE_CHOICE, .choices = {"auto", "cuda", "cpu", "lua"}},
    [GPUSIM_SAMPLES] = COUNT_RULE("samples", "an integer from 1 to 2^62, such as 250000 or 1e10", 1,
                                  INT64_C(1) << 62, 1),
    [GPUSIM_SEED] = COUNT_RULE("seed", "an integer from 0 to 2^63 - 1", 0, INT64_MAX, 1),
    [GPUSIM_SAMPLE] = COUNT_RULE("sample", "an index from 1 to 2^62", 1, INT64_C(1) << 62, 1),
    [GPUSIM_STREAM] = COUNT_RULE("stream", "an integer from 0 to 2^32 - 1", 0, UINT32_MAX, 1),
    [GPUSIM_RTOL] = {"rtol", RULE_TOLERANCE, .expected = "a number of at least 0, such as 1e-4"},
    [GPUSIM_ATOL] = {"atol", RULE_TOLERANCE, .expected = "a number of at least 0, such as 1e-4"},
    [GPUSIM_THREADS] = COUNT_RULE("threads", "an integer from 1 to 4096", 1, 4096, 1),
    [GPUSIM_BLOCK] = COUNT_RULE("block", "a multiple of 32 from 32 to 1024", 32, 1024, 32),
    [GPUSIM_UNCHECKED] = FLAG_RULE("unchecked"),
    [GPUSIM_OUTPUT_FOLDER] = {"output_folder", RULE_TEXT, .expected = "a folder's path"},
    [GPUSIM_ARCH] = {"arch", RULE_ARCH, {"sm_90"}, .expected = "written like sm_80 or sm_90a"},
    [GPUSIM_EMIT] = {"emit", RULE_CHOICE, .choices = {"cuda", "kernel", "c", "ir", "ptx", "cubin"}},
    [GPUSIM_PRINT] = {"print", RULE_CHOICE, .choices = {"stdout", "stderr"}},
    [GPUSIM_TIME] = SECONDS_RULE("time"),
    [GPUSIM_CHECKPOINT] = {"checkpoint", RULE_TEXT, .expected = "a file's path"},
    [GPUSIM_CHECKPOINT_EVERY] = SECONDS_RULE("checkpoint_every"),
    [GPUSIM_MPI] = FLAG_RULE("mpi"),
    [GPUSIM_PLOT] = FLAG_RULE("plot"),
    [GPUSIM_TUNE] = FLAG_RULE("tune"),
    [GPUSIM_TUNE_TIME] = SECONDS_RULE("tune_time"),
    [GPUSIM_UNTUNED] = FLAG_RULE("untuned"),
    [GPUSIM_LINE_INFO] = FLAG_RULE("line_info"),
    [GPUSIM_AGAINST] = {"against", RULE_TEXT, .expected = "a file's path"},
    [GPUSIM_MAX_REGISTERS] = COUNT_RULE("max_registers", "an integer from 1 to 255", 1, 255, 1),
    [GPUSIM_REPRODUCIBLE] = FLAG_RULE("reproducible"),
    [GPUSIM_TRAP_NAN] = FLAG_RULE("trap_nan"),
    [GPUSIM_SOURCE] = {"source", RULE_TEXT, .expected = "Lua text"},
    [GPUSIM_LONGEST_SLICE] = SECONDS_RULE("longest_slice"),
    [GPUSIM_ON_DEVICE] = FLAG_RULE("on_device"),
    [GPUSIM_AFTER] = {"after", .kind = RULE_PASS},
    [GPUSIM_DEVICES] = {"devices", RULE_DEVICES,
                        .expected = "all, or numbers from 0 with commas between them, such as 0,2"},
    [GPUSIM_PREFIX] = {"prefix", RULE_TEXT, .expected = "a C name"},
    [GPUSIM_KERNEL] = {"kernel", RULE_TEXT, .expected = "a model's name"},
    [GPUSIM_DERIVATIVES] = {"derivatives", .kind = RULE_NAMES},
    [GPUSIM_TRUST_CHECKPOINT] = FLAG_RULE("trust_checkpoint"),
};

gpusim_setting gs_settings_find(gs_context *context, const char *name) {
  for (gpusim_setting setting = 0; setting < GPUSIM_SETTING_COUNT; setting++)
    if (strcmp(RULES[setting].key, name) == 0) return setting;
  gs_throw(context, "there is no setting '%s'", name);
}

bool gs_parse_count(const char *text, int64_t *count) {
  const char *end = text + strspn(text, DIGITS);
  long places = end - text; // how many digits stand before the point, once the exponent is applied
  if (places == 0) return false;
  if (*end == '.') end += 1 + strspn(end + 1, DIGITS);
  if (*end == 'e' || *end == 'E') {
    const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
    size_t length = strspn(digits, DIGITS);
    if (length == 0 || length > 3 || digits[length]) return false;
    places += strtol(end + 1, NULL, 10);
  } else if (*end) {
    return false;
  }
  *count = 0;
  for (const char *next = text; next < end || places > 0; places--) {
    if (*next == '.') next++;
    int digit = next < end ? *next++ - '0' : 0;
    if (places <= 0 && digit != 0) return false;
    if (places > 0 &&
        (__builtin_mul_overflow(*count, 10, count) || __builtin_add_overflow(*count, digit, count)))
      return false;
  }
  return true;
}

static bool is_architecture(const char *text) {
  if (strncmp(text, "sm_", 3) != 0) return false;
  size_t digits = strspn(text + 3, DIGITS);
  const char *suffix = text + 3 + digits;
  return (digits == 2 || digits == 3) && (!*suffix || (strchr("af", *suffix) && !suffix[1]));
}

static bool is_device_list(const char *text) {
  enum { MOST_DIGITS = 4 };
  if (strcmp(text, "all") == 0) return true;
  for (;; text++) {
    size_t digits = strspn(text, DIGITS);
    if (digits == 0 || digits > MOST_DIGITS) return false;
    text += digits;
    if (*text != ',') return !*text;
  }
}

static bool is_tolerance(const char *text) {
  char *end = NULL;
  double value = strtod(text, &end);
  return end != text && !*end && value >= 0 && isfinite(value);
}

static void check_choice(gs_context *context, const setting_rule *rule, const char *value) {
  gs_spelling spelling = {.typed = value};
  gs_text listing = {.context = context};
  for (const char *const *choice = rule->choices; *choice; choice++) {
    if (strcmp(*choice, value) == 0) return;
    gs_spelling_offer(&spelling, *choice);
    gs_text_format(&listing, "%s%s", !listing.length ? "" : choice[1] ? ", " : " or ", *choice);
  }
  gs_throw(context, "%s must be %s, not '%s'%s", rule->key, gs_text_string(&listing), value,
           gs_spelling_hint(context, spelling, ""));
}

static void check_value(gs_context *context, const setting_rule *rule, const char *value) {
  bool is_valid = true;
  int64_t count = 0;
  switch (rule->kind) {
  case RULE_TEXT: is_valid = *value != '\0'; break;
  case RULE_NAMES: break;
  case RULE_TOLERANCE: is_valid = is_tolerance(value); break;
  case RULE_SECONDS: is_valid = is_tolerance(value) && strtod(value, NULL) > 0; break;
  case RULE_ARCH: is_valid = is_architecture(value); break;
  case RULE_DEVICES: is_valid = is_device_list(value); break;
  case RULE_PASS: gs_find_pass(context, value); break;
  case RULE_CHOICE:
  case RULE_FLAG: check_choice(context, rule, value); break;
  case RULE_COUNT:
    is_valid = gs_parse_count(value, &count) && count >= rule->least && count <= rule->greatest &&
               count % rule->multiple == 0;
    break;
  }
  if (!is_valid) gs_throw(context, "%s must be %s, not '%s'", rule->key, rule->expected, value);
}

void gs_settings_set(gs_context *context, gs_settings *settings, gpusim_setting setting,
                     const char *value) {
  if ((unsigned)setting >= GPUSIM_SETTING_COUNT) gs_throw(context, "there is no such setting");
  if (value) check_value(context, &RULES[setting], value);
  char *copy = value ? strdup(value) : NULL;
  if (value && !copy) gs_throw(context, "out of memory");
  free(settings->values[setting]);
  settings->values[setting] = copy;
}

void gs_settings_define(gs_context *context, gs_settings *settings, const char *name,
                        const char *value) {
  gs_definition **link = &settings->definitions;
  while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
  gs_definition *first = *link ? (*link)->next : NULL;
  if (value) {
    size_t name_size = strlen(name) + 1, value_size = strlen(value) + 1;
    gs_definition *definition = malloc(sizeof *definition + name_size + value_size);
    if (!definition) gs_throw(context, "out of memory");
    memcpy(definition->name, name, name_size);
    definition->value = memcpy(definition->name + name_size, value, value_size);
    definition->next = first;
    first = definition;
  }
  free(*link);
  *link = first;
}

void gs_settings_forget_definitions(gs_settings *settings) {
  while (settings->definitions) {
    gs_definition *first = settings->definitions;
    settings->definitions = first->next;
    free(first);
  }
}

void gs_settings_free(gs_settings *settings) {
  for (int i = 0; i < GPUSIM_SETTING_COUNT; i++) free(settings->values[i]);
  gs_settings_forget_definitions(settings);
}

const char *gs_settings_get(const gs_settings *settings, gpusim_setting setting) {
  return settings->values[setting] ? settings->values[setting] : RULES[setting].choices[0];
}

// A flag that is off is left out.
void gs_settings_push(lua_State *L, const gs_settings *settings) {
  enum { USUAL_COUNT = 16 };
  lua_createtable(L, 0, USUAL_COUNT);
  for (gpusim_setting setting = 0; setting < GPUSIM_SETTING_COUNT; setting++) {
    const char *value = gs_settings_get(settings, setting);
    int64_t count = 0;
    if (!value) continue;
    if (RULES[setting].kind == RULE_FLAG) {
      if (!settings->values[setting] || strcmp(value, "true") != 0) continue;
      lua_pushboolean(L, true);
    } else if (RULES[setting].kind == RULE_COUNT && gs_parse_count(value, &count)) {
      lua_pushinteger(L, count);
    } else if (RULES[setting].kind == RULE_TOLERANCE || RULES[setting].kind == RULE_SECONDS) {
      lua_pushnumber(L, strtod(value, NULL));
    } else {
      lua_pushstring(L, value);
    }
    lua_setfield(L, -2, RULES[setting].key);
  }
  lua_newtable(L);
  for (const gs_definition *each = settings->definitions; each; each = each->next) {
    lua_pushstring(L, each->value);
    lua_setfield(L, -2, each->name);
  }
  lua_setfield(L, -2, "defines");
}

typedef struct {
  uint64_t samples, seed;
  bool has_seed, shows_all;
} gs_command;

static inline void gs_show_number(double number) {
  printf(" %.17g", number);
}
static inline void gs_show_number(float number) {
  printf(" %.9g", number);
}
template <class T>
static inline void gs_show_number(T number) {
  printf(" %lld", (long long)number);
}

template <class T>
static inline void gs_show(gs_command command, const char *name, const T *cells, int64_t count) {
  const int64_t shown = command.shows_all || count <= 32 ? count : 8;
  printf("%s =", name);
  for (int64_t i = 0; i < shown; i++) gs_show_number(cells[i]);
  if (shown < count) printf(" ... (--all shows all %lld)", (long long)count);
  printf("\n");
}

// Takes 1e9 too.
static bool gs_read_count(const char *text, uint64_t *count) {
  char *end = NULL;
  if (*text < '0' || *text > '9') return false;
  const double number = strtod(text, &end);
  if (*end || number >= 0x1p63 || number != floor(number)) return false;
  *count = text[strspn(text, "0123456789")] ? (uint64_t)number : strtoull(text, NULL, 10);
  return true;
}

static bool gs_read_command(char **words, gs_command *command) {
  for (; *words; words++) {
    if (strcmp(*words, "--all") == 0) {
      command->shows_all = true;
    } else if (strcmp(*words, "-n") == 0 && words[1]) {
      if (!gs_read_count(*++words, &command->samples) || !command->samples) return false;
    } else if (strcmp(*words, "--seed") == 0 && words[1]) {
      if (!gs_read_count(*++words, &command->seed)) return false;
      command->has_seed = true;
    } else {
      return false;
    }
  }
  return true;
}

static int MODEL_show(gs_command command) {
  MODEL_state *state;
  MODEL_results results;
  const uint64_t samples = command.samples ? command.samples : MODEL_DEFAULT_SAMPLES;
  const uint64_t seed = command.has_seed ? command.seed : MODEL_DEFAULT_SEED;
  const bool has_failed = MODEL_create(&state) || MODEL_launch(state, NULL, samples, seed, 0) ||
                          MODEL_fetch(state, &results);
  if (has_failed) {
    fprintf(stderr, "%s\n", MODEL_error(state));
  } else {
    // @show
  }
  MODEL_destroy(state);
  return has_failed;
}

int main(int, char **words) {
  gs_command command = {};
  if (gs_read_command(words + 1, &command)) return MODEL_show(command);
  fprintf(stderr, "usage: %s [-n SAMPLES] [--seed SEED] [--all]\n", words[0]);
  return 2;
}

// @tables

static void MODEL_read_params(gs_state *s, const MODEL_params *params) {
  // @read_arrays
  // @read_params
}

static void MODEL_finish(gs_state *s, MODEL_results *results) {
  // @finish
}

extern "C" MODEL_params MODEL_default_params(void) {
  MODEL_params params = {};
  // @default_params
  return params;
}

extern "C" int MODEL_create(MODEL_state **state) {
  if (!state) return 1;
  gs_state *s = (gs_state *)calloc(1, sizeof *s);
  *state = (MODEL_state *)s;
  if (!s) return 1;
  if (setjmp(s->escape)) return 1;
  gs_open(s, &MODEL_form);
  return 0;
}

extern "C" int MODEL_launch(MODEL_state *state, const MODEL_params *params, uint64_t samples,
                            uint64_t seed, cudaStream_t stream) {
  gs_state *s = (gs_state *)state;
  if (!s || !s->is_open) return 1;
  if (setjmp(s->escape)) return 1;
  const MODEL_params defaults = MODEL_default_params();
  gs_begin_request(s, samples, seed);
  MODEL_read_params(s, params ? params : &defaults);
  gs_submit(s, stream);
  return 0;
}

extern "C" int MODEL_fetch(MODEL_state *state, MODEL_results *results) {
  gs_state *s = (gs_state *)state;
  if (!s || !s->is_open) return 1;
  if (setjmp(s->escape)) return 1;
  if (!results) gs_fail(s, "the place for the results is NULL");
  MODEL_results made = {};
  *results = made;
  gs_wait(s);
  MODEL_finish(s, &made);
  *results = made;
  return 0;
}

extern "C" const char *MODEL_error(const MODEL_state *state) {
  return state ? ((const gs_state *)state)->message : "there is no state";
}

extern "C" void MODEL_destroy(MODEL_state *state) {
  if (state) gs_close((gs_state *)state);
}

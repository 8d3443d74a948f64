// The model's interface. Each call but the last two returns 0, or else fails and leaves a message
// for MODEL_error. Array results are in the host's memory, with their last axis varying fastest.
// @notes

// @defaults

typedef struct MODEL_params {
  // @params
} MODEL_params;

// An `error` is one standard error. Where the samples support none, it is infinite, and `note`
// says why.
typedef struct MODEL_results {
  // @results
} MODEL_results;

typedef struct MODEL_state MODEL_state;

MODEL_params MODEL_default_params(void);
// The state belongs to the current device. Destroy it even if this fails.
int MODEL_create(MODEL_state **state);
// Queues a launch on a cudaStream_t, and forgets the one before. NULL gives the default params.
// The device memory that they point to must stay as it is until the launch has been fetched.
int MODEL_launch(MODEL_state *state, const MODEL_params *params, uint64_t samples, uint64_t seed,
                 struct CUstream_st *stream);
// Waits for the launch. The results' arrays last until the next fetch, or the state's end.
int MODEL_fetch(MODEL_state *state, MODEL_results *results);
const char *MODEL_error(const MODEL_state *state);
void MODEL_destroy(MODEL_state *state);

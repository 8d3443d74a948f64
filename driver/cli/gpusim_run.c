// gpusim-run: compiles a model, runs it and prints its results.
#include "driver/api/session.h"
#include "driver/cli/command.h"
#include "driver/cli/progress_bar.h"
#include "driver/cli/signals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char NAME[] = "gpusim-run";

static const gs_option OPTIONS[] = {
    {GPUSIM_SAMPLES, "samples", 'n', "N", "how many samples, such as 1e10 (default: the model's)"},
    {GPUSIM_RTOL, "rtol", 0, "E", "run until `integral` has this relative error; -n is the cap"},
    {GPUSIM_ATOL, "atol", 0, "E", "the same for its absolute error"},
    {GPUSIM_TIME, "time", 0, "SECONDS", "run for this long; -n is the cap"},
    {GPUSIM_SEED, "seed", 0, "S", "the random seed (default: the model's)"},
    {GS_OPTION_DEFINE, "define", 'D', "NAME=VALUE", "set a gs.const or gs.param; may be repeated"},
    {GPUSIM_DERIVATIVES, "derivatives", 0, "NAMES", "differentiate by these params, such as a,b"},
    {GPUSIM_BACKEND, "backend", 0, "B", "auto (the default), cuda, cpu or lua"},
    {GPUSIM_DEVICES, "devices", 0, "LIST", "the GPUs that share the run: 0,2 or all (default: 0)"},
    {GPUSIM_THREADS, "threads", 0, "T", "threads of the cpu back end (default: all cores)"},
    {GPUSIM_BLOCK, "block", 0, "N", "threads in a CUDA block, a multiple of 32"},
    {GPUSIM_REPRODUCIBLE, "reproducible", 0, NULL,
     "give the same bits however the work is divided"},
    {GPUSIM_SAMPLE, "sample", 0, "I", "replay only the sample with this index"},
    {GPUSIM_STREAM, "stream", 0, "S", "with --sample: replay it in the launch with this stream"},
    {GPUSIM_UNCHECKED, "unchecked", 0, NULL, "leave most run-time checks out of the kernel"},
    {GPUSIM_TRAP_NAN, "trap-nan", 0, NULL, "stop at the first operation that makes a NaN"},
    {GS_OPTION_JSON, "json", 0, NULL, "print one JSON object instead of the table"},
    {GPUSIM_OUTPUT_FOLDER, "output", 'o', "DIR",
     "write result.json and a .npy file for each array"},
    {GPUSIM_PLOT, "plot", 0, NULL, "with -o: also draw histograms and grids as PNG files"},
    {GPUSIM_CHECKPOINT, "checkpoint", 0, "FILE", "save the run there, and resume from there"},
    {GPUSIM_CHECKPOINT_EVERY, "checkpoint-every", 0, "SECONDS", "how often to save (default: 60)"},
    {GPUSIM_TRUST_CHECKPOINT, "trust-checkpoint", 0, NULL,
     "resume although the model seems to have changed"},
    {GPUSIM_MPI, "mpi", 0, NULL, "under mpirun or srun: share the run among the ranks"},
    {GPUSIM_TUNE, "tune", 0, NULL, "search for the fastest kernel, and store it for later runs"},
    {GPUSIM_TUNE_TIME, "tune-time", 0, "SECONDS", "the time for that search (default: 30)"},
    {GPUSIM_UNTUNED, "untuned", 0, NULL, "ignore what --tune has stored"},
    {GPUSIM_LINE_INFO, "line-info", 0, NULL, "let NVIDIA's tools point at the Lua source"},
    {GS_OPTION_HELP, "help", 'h', NULL, "print this help"},
    {GS_OPTION_VERSION, "version", 0, NULL, "print the version"},
    {0},
};

// Ranks on one node need no network, and Open MPI's search for one takes a quarter of a second.
static void prefer_shared_memory(void) {
  const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
  const char *local_ranks = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (ranks && local_ranks && strcmp(ranks, local_ranks) == 0) setenv("OMPI_MCA_pml", "ob1", 0);
}

// Several processes may be meant to run on their own, so this is no error. Returns NULL or `text`.
static const char *warning_of_unshared_run(char *text, size_t size) {
  // The innermost launcher comes first. A Slurm job's script has SLURM_NTASKS too, but no step.
  static const struct {
    const char *name, *count, *rank;
  } LAUNCHERS[] = {
      {"mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
      {"the launcher", "PMI_SIZE", "PMI_RANK"}, // MPICH, Intel MPI, and srun --mpi=pmi2
      {"mpirun", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
      {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
  };
  for (size_t i = 0; i < sizeof LAUNCHERS / sizeof *LAUNCHERS; i++) {
    const char *count = getenv(LAUNCHERS[i].count), *rank = getenv(LAUNCHERS[i].rank);
    if (!count || !rank) continue;
    long processes = strtol(count, NULL, 10);
    if (processes < 2 || strcmp(rank, "0") != 0) return NULL;
    snprintf(text, size, "warning: without --mpi, each of %s's %ld processes does the whole run",
             LAUNCHERS[i].name, processes);
    return text;
  }
  return NULL;
}

static gpusim_status run(gpusim_session *session, const gs_arguments *arguments) {
  if (arguments->given[GS_OPTION_JSON] && gpusim_set(session, GPUSIM_PRINT, "stderr") != GPUSIM_OK)
    return gs_command_conclude(NAME, session);
  char warning[128];
  if (arguments->given[GPUSIM_MPI])
    prefer_shared_memory();
  else
    session->opening_warning = warning_of_unshared_run(warning, sizeof warning);
  gs_progress_bar bar = {0};
  gs_progress_bar_attach(&bar, session);
  gs_signals_catch(session);
  gpusim_run(session, arguments->model_path);
  session->opening_warning = NULL;
  gs_signals_release();
  gs_progress_bar_detach(&bar);
  gs_command_print_result(session, arguments);
  return gs_command_conclude(NAME, session);
}

int main(int argc, char **argv) {
  (void)argc;
  const gs_command command = {NAME, "Compiles a model, runs it and prints its results.", OPTIONS,
                              run};
  return gs_signals_exit_status(gs_command_main(&command, argv));
}

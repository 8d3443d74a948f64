// One line on the terminal that says how far a run has come.
#ifndef GS_DRIVER_CLI_PROGRESS_BAR_H
#define GS_DRIVER_CLI_PROGRESS_BAR_H

#include "driver/api/gpusim.h"

#include <stdbool.h>
#include <stdio.h>

// Takes the place of stdout or stderr, to erase the bar before anything is printed.
typedef struct gs_stand_in {
  struct gs_progress_bar *bar;
  FILE *original; // NULL unless it has been replaced
} gs_stand_in;

typedef struct gs_progress_bar {
  FILE *terminal;
  gs_stand_in output, errors;
  bool is_shown, is_line_taken;
} gs_progress_bar;

// Does nothing unless stderr is a terminal.
void gs_progress_bar_attach(gs_progress_bar *bar, gpusim_session *session);
void gs_progress_bar_detach(gs_progress_bar *bar);

#endif

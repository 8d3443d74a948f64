// One line on the terminal that says how far a run has come.
#ifndef GS_DRIVER_COMMANDS_PROGRESS_BAR_H
#define GS_DRIVER_COMMANDS_PROGRESS_BAR_H

#include "driver/gpusim.h"

#include <stdbool.h>

typedef struct gs_progress_bar {
  bool is_shown;
} gs_progress_bar;

// Does nothing unless stderr is a terminal. It takes over the notes too, to keep them off its line.
void gs_progress_bar_attach(gs_progress_bar *bar, gpusim_session *session);

#endif

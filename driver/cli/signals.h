// The first SIGINT, SIGTERM or SIGUSR1 stops a session's run, and a second ends the process.
#ifndef GS_DRIVER_CLI_SIGNALS_H
#define GS_DRIVER_CLI_SIGNALS_H

#include "driver/api/gpusim.h"

void gs_signals_catch(gpusim_session *session);
// Lets go of the session.
void gs_signals_release(void);
// For a command that has ended with this gpusim_status.
int gs_signals_exit_status(int status);

#endif

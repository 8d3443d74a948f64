// What `print` leaves for the host. Each of a launch's first samples has a log of its own, so there
// is nothing to sort, and a sample that runs a second time replaces what it has printed.
#ifndef GS_PRINT_H
#define GS_PRINT_H

#include "templates/common/launch.h"

// Null for a sample whose output is not shown.
GS_FN gs_log_entry *gs_log_of(const gs_logs *logs, u64 sample) {
  const u64 number = sample - logs->first_sample;
  return number < logs->count ? logs->entries + number * logs->length : 0;
}

GS_FN void gs_begin_log(const gs_logs *logs, u64 sample) {
  gs_log_entry *log = gs_log_of(logs, sample);
  if (log) log->piece = 0;
}

GS_FN void gs_print(const gs_logs *logs, u64 sample, u32 piece, gs_word number) {
  gs_log_entry *log = gs_log_of(logs, sample);
  if (!log || ++log->piece >= logs->length) return;
  log[log->piece].piece = piece;
  log[log->piece].number = number;
}

#endif

#include "driver/cli/progress_bar.h"

#include "driver/api/readable.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 80, NARROWEST_BAR = 8, WIDEST_BAR = 30 };
#define ERASE_TO_END "\033[K"

typedef struct drawing {
  gs_context context;
  const gpusim_progress *progress;
  FILE *terminal;
} drawing;

static int terminal_columns(void) {
  struct winsize size;
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static const char *show_amount(gs_context *context, double amount) {
  const char *prefix = " kMGTPE";
  for (; amount >= 999.5 && prefix[1]; prefix++) amount /= 1000;
  return gs_format(context, "%.3g%.*s", amount, *prefix != ' ', prefix);
}

static const char *show_time_left(gs_context *context, double seconds) {
  if (seconds >= 1e9) return "years left";
  long whole = lround(ceil(seconds));
  if (whole >= 100L * 3600) return gs_format(context, "%ld days left", whole / (24L * 3600));
  if (whole < 3600) return gs_format(context, "%ld:%02ld left", whole / 60, whole % 60);
  return gs_format(context, "%ld:%02ld:%02ld left", whole / 3600, whole / 60 % 60, whole % 60);
}

static const char *show_estimate(gs_context *context, const gpusim_progress *progress) {
  gs_estimate shown = gs_readable_estimate(context, progress->estimate, progress->estimate_error);
  char *text = (char *)gs_format(context, "%.24s %s ± %s", progress->estimate_name, shown.value,
                                 shown.error);
  for (char *c = text; *c; c++)
    if ((unsigned char)*c < ' ') *c = '?';
  return text;
}

// The parts come in the order of their use, and those that do not fit are left out.
static void add_part(gs_text *line, int *room, const char *part) {
  int width = gs_readable_width(part) + 2;
  if (width > *room) return;
  gs_text_format(line, "  %s", part);
  *room -= width;
}

static void draw(void *data) {
  gs_context *context = &((drawing *)data)->context;
  const gpusim_progress *progress = ((drawing *)data)->progress;
  gs_text line = {.context = context};
  int room = terminal_columns() - 1;
  bool has_end = isfinite(progress->fraction);
  add_part(&line, &room,
           has_end
               ? gs_format(context, "%3d%%", (int)(100 * progress->fraction))
               : gs_format(context, "%s samples", show_amount(context, (double)progress->samples)));
  add_part(&line, &room,
           gs_format(context, "%s samples/s", show_amount(context, progress->samples_a_second)));
  if (isfinite(progress->seconds_left))
    add_part(&line, &room, show_time_left(context, progress->seconds_left));
  if (progress->estimate_name && isfinite(progress->estimate))
    add_part(&line, &room, show_estimate(context, progress));

  // The width goes in steps, so that the bar stays still while the numbers change.
  char bar[WIDEST_BAR + 3] = "";
  int width = room - 2 < WIDEST_BAR ? (room - 2) / NARROWEST_BAR * NARROWEST_BAR : WIDEST_BAR;
  if (has_end && width >= NARROWEST_BAR) {
    bar[0] = '[';
    memset(bar + 1, '-', (size_t)width);
    memset(bar + 1, '#', (size_t)(progress->fraction * width));
    bar[width + 1] = ']';
  }
  fprintf(((drawing *)data)->terminal, "\r%s%s" ERASE_TO_END "\r", bar, gs_text_string(&line));
}

static void erase(gs_progress_bar *bar) {
  if (bar->is_shown) fputs("\r" ERASE_TO_END, bar->terminal);
  bar->is_shown = false;
}

static void show_progress(void *data, const gpusim_progress *progress) {
  gs_progress_bar *bar = data;
  if (!progress) {
    erase(bar);
    return;
  }
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (bar->is_line_taken || (foreground > 0 && foreground != getpgrp())) return;
  drawing drawing = {.progress = progress, .terminal = bar->terminal};
  bar->is_shown |= gs_protect(&drawing.context, draw, &drawing);
  gs_context_free(&drawing.context);
}

static ssize_t pass_on(void *data, const char *bytes, size_t size) {
  const gs_stand_in *stand_in = data;
  erase(stand_in->bar);
  if (size > 0) stand_in->bar->is_line_taken = bytes[size - 1] != '\n';
  size_t written = fwrite(bytes, 1, size, stand_in->original);
  return fflush(stand_in->original) == 0 ? (ssize_t)written : 0;
}

// Lua's print and io.write know only these two variables, which glibc lets a program set.
static void replace(FILE **stream, gs_stand_in *stand_in, gs_progress_bar *bar, int buffering) {
  FILE *own = fopencookie(stand_in, "w", (cookie_io_functions_t){.write = pass_on});
  if (!own) return;
  setvbuf(own, NULL, buffering, 0);
  *stand_in = (gs_stand_in){bar, *stream};
  *stream = own;
}

static void restore(FILE **stream, const gs_stand_in *stand_in) {
  if (!stand_in->original) return;
  fclose(*stream);
  *stream = stand_in->original;
}

void gs_progress_bar_attach(gs_progress_bar *bar, gpusim_session *session) {
  if (!isatty(STDERR_FILENO)) return;
  bar->terminal = stderr;
  gpusim_on_progress(session, show_progress, bar);
  replace(&stderr, &bar->errors, bar, _IONBF);
  if (isatty(STDOUT_FILENO)) replace(&stdout, &bar->output, bar, _IOLBF);
}

void gs_progress_bar_detach(gs_progress_bar *bar) {
  restore(&stdout, &bar->output);
  restore(&stderr, &bar->errors);
}

// What all pictures share: framed panels with ticks and labels, a title above and notes below.
#ifndef GS_DRIVER_API_PICTURES_FIGURE_H
#define GS_DRIVER_API_PICTURES_FIGURE_H

#include "driver/api/pictures/lettering.h"
#include "driver/api/pictures/scale.h"

// The room that a panel's own text takes above and below its box, in pixels.
enum { GS_CAPTION_ROOM = 40, GS_FOOT_ROOM = 78 };

typedef struct gs_figure {
  gs_context *context;
  const char *title;
  GS_LIST(const char *) notes;
  gs_canvas *canvas;
} gs_figure;

// Makes the canvas, for panels that take about this much room. Returns their top left corner.
gs_point gs_figure_open(gs_figure *figure, int width, int height);
void gs_figure_note(gs_figure *figure, const char *format, ...) GS_PRINTF(2);
// Adds the title and the notes.
void gs_figure_close(gs_figure *figure);

typedef struct gs_panel {
  gs_box box;
  gs_scale x, y;
  const char *x_title, *y_title, *caption; // each may be NULL
  bool hides_y_numbers;
} gs_panel;

// The room that the panel's text takes to the left of its box. It depends on the box's height.
int gs_panel_left_room(gs_context *context, const gs_panel *panel);
// Draws all that lies around the box.
void gs_panel_frame(gs_canvas *canvas, const gs_panel *panel);
// Draws a frame with the y axis on its right, and no x axis.
void gs_panel_frame_bar(gs_canvas *canvas, const gs_panel *panel);

// Where numbers lie on the canvas, held within the box.
double gs_panel_x(const gs_panel *panel, double number);
double gs_panel_y(const gs_panel *panel, double number);

// For small text that starts at its position.
gs_lettering gs_figure_small_lettering(void);

#endif

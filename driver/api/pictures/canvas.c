#include "driver/api/pictures/canvas.h"
#include "support/output_file.h"

#include <math.h>
#include <png.h>
#include <string.h>

enum { MARGIN = 20, PIXELS_PER_METRE = 7874 }; // 200 to the inch

_Static_assert(sizeof(gs_colour) == 3, "rows of pixels go to libpng as they are");

gs_canvas *gs_canvas_new(gs_context *context, int width, int height) {
  gs_canvas *canvas = GS_NEW(context, gs_canvas);
  *canvas = (gs_canvas){.context = context,
                        .width = width,
                        .height = height,
                        .pixels = GS_NEW_ARRAY(context, gs_colour, width * height),
                        .inked = {width, height, 0, 0},
                        .words = {.context = context}};
  memset(canvas->pixels, 255, sizeof(gs_colour) * width * height);
  return canvas;
}

static gs_box clip(const gs_canvas *canvas, gs_box box) {
  return (gs_box){fmax(box.left, 0), fmax(box.top, 0), fmin(box.right, canvas->width),
                  fmin(box.bottom, canvas->height)};
}

static gs_box join(gs_box a, gs_box b) {
  return (gs_box){fmin(a.left, b.left), fmin(a.top, b.top), fmax(a.right, b.right),
                  fmax(a.bottom, b.bottom)};
}

static gs_box widen(gs_box box, int margin) {
  return (gs_box){box.left - margin, box.top - margin, box.right + margin, box.bottom + margin};
}

// The part of the box that lies on the canvas, which counts as inked from now on.
static gs_box claim(gs_canvas *canvas, gs_box box) {
  box = clip(canvas, box);
  if (box.left < box.right && box.top < box.bottom) canvas->inked = join(canvas->inked, box);
  return box;
}

void gs_canvas_fill(gs_canvas *canvas, gs_box box, gs_colour colour) {
  box = claim(canvas, box);
  for (int y = box.top; y < box.bottom; y++)
    for (int x = box.left; x < box.right; x++) canvas->pixels[y * canvas->width + x] = colour;
}

void gs_canvas_outline(gs_canvas *canvas, gs_box box, int thickness, gs_colour colour) {
  gs_box outer = widen(box, thickness);
  gs_canvas_fill(canvas, (gs_box){outer.left, outer.top, outer.right, box.top}, colour);
  gs_canvas_fill(canvas, (gs_box){outer.left, box.bottom, outer.right, outer.bottom}, colour);
  gs_canvas_fill(canvas, (gs_box){outer.left, box.top, box.left, box.bottom}, colour);
  gs_canvas_fill(canvas, (gs_box){box.right, box.top, outer.right, box.bottom}, colour);
}

static double squared_distance(gs_line line, gs_point point) {
  double dx = line.to.x - line.from.x, dy = line.to.y - line.from.y;
  double x = point.x - line.from.x, y = point.y - line.from.y;
  double along = x * dx + y * dy, whole = dx * dx + dy * dy;
  double share = along <= 0 ? 0 : along >= whole ? 1 : along / whole;
  x -= share * dx;
  y -= share * dy;
  return x * x + y * y;
}

static gs_box pixel_at(gs_point point) {
  return (gs_box){floor(point.x), floor(point.y), floor(point.x) + 1, floor(point.y) + 1};
}

static void blend(uint8_t *level, uint8_t ink, double cover) {
  *level = (uint8_t)lround(*level + cover * (ink - *level));
}

// A pixel's cover comes from its nearest line, so that joints are no darker than the rest.
void gs_canvas_stroke(gs_canvas *canvas, const gs_line *lines, int count, double thickness,
                      gs_colour colour) {
  if (count == 0) return;
  gs_box box = pixel_at(lines[0].from);
  for (int i = 0; i < count; i++)
    box = join(box, join(pixel_at(lines[i].from), pixel_at(lines[i].to)));
  box = claim(canvas, widen(box, (int)ceil(thickness / 2)));
  for (int y = box.top; y < box.bottom; y++) {
    for (int x = box.left; x < box.right; x++) {
      double nearest = INFINITY;
      for (int i = 0; i < count; i++) {
        double distance = squared_distance(lines[i], (gs_point){x + 0.5, y + 0.5});
        if (distance < nearest) nearest = distance;
      }
      double cover = fmin((thickness + 1) / 2 - sqrt(nearest), 1);
      if (cover <= 0) continue;
      gs_colour *pixel = &canvas->pixels[y * canvas->width + x];
      blend(&pixel->red, colour.red, cover);
      blend(&pixel->green, colour.green, cover);
      blend(&pixel->blue, colour.blue, cover);
    }
  }
}

// libpng's own handler would print. The cause is in errno.
static void give_up(png_structp png, png_const_charp message) {
  (void)message;
  png_longjmp(png, 1);
}

static void encode(png_structp png, png_infop info, const gs_canvas *canvas) {
  gs_box box = clip(canvas, widen(canvas->inked, MARGIN));
  png_set_IHDR(png, info, box.right - box.left, box.bottom - box.top, 8, PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_pHYs(png, info, PIXELS_PER_METRE, PIXELS_PER_METRE, PNG_RESOLUTION_METER);
  png_text description = {.compression = PNG_ITXT_COMPRESSION_NONE,
                          .key = "Description",
                          .text = (char *)gs_text_string(&canvas->words)};
  png_set_text(png, info, &description, 1);
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE); // suits flat colours best
  png_write_info(png, info);
  for (int y = box.top; y < box.bottom; y++)
    png_write_row(png, (png_const_bytep)&canvas->pixels[y * canvas->width + box.left]);
  png_write_end(png, info);
}

static bool try_to_encode(png_structp png, png_infop info, FILE *file, const gs_canvas *canvas) {
  if (setjmp(png_jmpbuf(png))) return false;
  png_init_io(png, file);
  encode(png, info, canvas);
  return true;
}

static bool write_png(FILE *file, const void *canvas) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, give_up, NULL);
  png_infop info = png_create_info_struct(png);
  bool is_written = info && try_to_encode(png, info, file, canvas);
  png_destroy_write_struct(&png, &info);
  return is_written;
}

int gs_canvas_save(const gs_canvas *canvas, const char *path) {
  return gs_output_file_write(path, write_png, canvas);
}

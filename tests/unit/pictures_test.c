// The parts of pictures that need no file: ticks, colour maps and the font.
#include "driver/api/pictures/lettering.h"
#include "driver/api/pictures/scale.h"
#include "tests/unit/check.h"

#include <float.h>

static const char *labels(gs_context *context, gs_scale scale, double spacing) {
  gs_text text = {.context = context};
  gs_ticks ticks = gs_scale_ticks(context, scale, spacing);
  GS_EACH(tick, ticks) {
    if (tick->label) gs_text_format(&text, "%s%s", text.length > 0 ? " " : "", tick->label);
  }
  return gs_text_string(&text);
}

static void test_ticks(gs_context *context) {
  static const struct {
    gs_scale scale;
    double spacing;
    const char *labels;
  } CASES[] = {
      {{GS_SCALE_LINEAR, -0.3, 0.3, 0}, 0.15, "−0.3 −0.2 −0.1 0 0.1 0.2 0.3"},
      {{GS_SCALE_LINEAR, 0, 1.6e-6, 0}, 0.3, "0 0.5×10⁻⁶ 1.0×10⁻⁶ 1.5×10⁻⁶"},
      {{GS_SCALE_LINEAR, 1e9, 1e9 + 1, 0}, 0.5, "1000000000.0 1000000000.5 1000000001.0"},
      {{GS_SCALE_INDEX, 0.5, 3.5, 0}, 0.01, "1 2 3"},
      {{GS_SCALE_LOG, 3e-4, 20, 0}, 0.1, "10⁻³ 10⁻² 10⁻¹ 10⁰ 10¹"},
      {{GS_SCALE_LOG, 1e-21, 1, 0}, 0.2, "10⁻²⁰ 10⁻¹⁵ 10⁻¹⁰ 10⁻⁵ 10⁰"},
      {{GS_SCALE_LOG, 150, 900, 0}, 0.1, "200 500"},
      {{GS_SCALE_LOG, 2, 3, 0}, 0.3, "2.0 2.5 3.0"},
      {{GS_SCALE_SIGNED_LOG, -200, 200, 10}, 0.1, "10¹ 10² 0 −10¹ −10²"},
  };
  for (int i = 0; i < GS_COUNT(CASES); i++)
    CHECK_STRING(labels(context, CASES[i].scale, CASES[i].spacing), CASES[i].labels);
  CHECK_STRING(gs_scale_label(context, -2.5e-9, 4), "−2.5×10⁻⁹");
  CHECK_STRING(gs_scale_label(context, 12345.5, 3), "12346");
}

static void test_any_range_has_ticks(gs_context *context) {
  const double ends[] = {-DBL_MAX,  -1,        0, DBL_TRUE_MIN, 1e-299, 1,
                         1 + 1e-15, 1 + 1e-12, 7, DBL_MAX};
  for (int i = 0; i < GS_COUNT(ends); i++) {
    for (int j = i; j < GS_COUNT(ends); j++) {
      for (int is_log = 0; is_log <= (ends[i] > 0); is_log++) {
        gs_scale scale =
            gs_scale_between(is_log ? GS_SCALE_LOG : GS_SCALE_LINEAR, ends[i], ends[j]);
        gs_ticks ticks = gs_scale_ticks(context, scale, 0.1);
        CHECK_THAT(ticks.count >= 2 && ticks.count < 200, "%d ticks from %g to %g", ticks.count,
                   ends[i], ends[j]);
      }
    }
  }
}

// CIE L*, which the maps' own formulas do not use.
static double lightness(gs_colour colour) {
  const double levels[] = {colour.red, colour.green, colour.blue},
               shares[] = {0.2126, 0.7152, 0.0722};
  double luminance = 0;
  for (int i = 0; i < 3; i++) luminance += shares[i] * pow((levels[i] / 255 + 0.055) / 1.055, 2.4);
  return 116 * cbrt(luminance) - 16;
}

static void test_colours_change_evenly(void) {
  for (int i = 0; i < 10; i++) {
    double place = i / 10.0;
    CHECK_NEAR(lightness(gs_colour_rising(place + 0.1)) - lightness(gs_colour_rising(place)), 8, 2);
    CHECK_NEAR(lightness(gs_colour_diverging(place)), lightness(gs_colour_diverging(1 - place)), 4);
  }
}

static gs_canvas *written(gs_context *context, const char *text, double room) {
  gs_canvas *canvas = gs_canvas_new(context, 160, 40);
  gs_lettering_draw(canvas, (gs_lettering){.height = 16, .thickness = 2, .room = room},
                    (gs_point){5, 28}, text);
  return canvas;
}

static bool look_alike(const gs_canvas *a, const gs_canvas *b) {
  return memcmp(a->pixels, b->pixels, sizeof(gs_colour) * a->width * a->height) == 0;
}

static void test_font(gs_context *context) {
  gs_canvas *letters[128];
  for (int letter = ' '; letter <= '~'; letter++) {
    gs_canvas *canvas = letters[letter] = written(context, gs_format(context, "%c", letter), 0);
    CHECK_THAT(canvas->inked.right < 30, "'%c' is too wide for a glyph", letter);
    for (int other = ' '; other < letter; other++)
      CHECK_THAT(!look_alike(canvas, letters[other]), "'%c' looks like '%c'", letter, other);
  }
  CHECK(look_alike(written(context, "中", 0), written(context, "[U+4E2D]", 0)));
  CHECK(written(context, "é", 0)->inked.top < letters['e']->inked.top);
  CHECK(written(context, "²", 0)->inked.bottom < letters['2']->inked.bottom);
  CHECK(written(context, "a text that is far too long", 100)->inked.right <= 110);
}

int main(void) {
  gs_context context = {0};
  test_ticks(&context);
  test_any_range_has_ticks(&context);
  test_colours_change_evenly();
  test_font(&context);
  gs_context_free(&context);
}

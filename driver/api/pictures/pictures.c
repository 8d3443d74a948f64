// Finds what can be drawn among the results, and gives each picture its title and its file.
#include "driver/api/pictures/pictures.h"
#include "driver/api/pictures/grid_figure.h"
#include "driver/api/pictures/hints.h"
#include "driver/api/pictures/series.h"
#include "driver/api/pictures/series_figure.h"
#include "driver/api/readable.h"
#include "driver/api/result_names.h"
#include "support/file_name.h"

#include <stdio.h>
#include <string.h>

enum { MOST_PICTURES = 1000 };

typedef struct gallery {
  gs_context *context;
  gs_datum *run;
  gs_result_folder folder;
  GS_LIST(const char *) files, remarks;
} gallery;

// Where an array lies among the results, as a title and as a file name.
typedef struct place {
  const char *path, *stem;
} place;

typedef struct picture {
  gallery *gallery;
  gs_figure figure;
  const char *file;
  const gs_plot *plot;
  const char *counted_field; // for the distribution of a field of records
  const gs_cut *cut;         // for a grid
  gs_grid_view view;
} picture;

static void remark(gallery *gallery, const char *text) {
  GS_EACH(known, gallery->remarks) {
    if (strcmp(*known, text) == 0) return;
  }
  GS_PUSH(gallery->context, gallery->remarks, text);
}

static void note_run(gs_figure *figure, gs_datum *run) {
  gs_datum *samples = gs_datum_member(run, "samples");
  if (!samples || samples->kind != GS_DATUM_NUMBER || samples->number.is_float) return;
  gs_figure_note(figure, "%s sample%s%s.",
                 gs_readable_count(figure->context, samples->number.integer),
                 samples->number.integer == 1 ? "" : "s",
                 gs_datum_member(run, "partial") ? ", of a run that was stopped" : "");
}

static void draw_and_save(void *data) {
  picture *picture = data;
  gs_figure *figure = &picture->figure;
  note_run(figure, picture->gallery->run);
  if (picture->counted_field) {
    gs_draw_distribution(figure, picture->plot, picture->counted_field);
  } else if (picture->cut) {
    gs_draw_grid(figure, picture->plot, picture->cut, picture->view);
  } else {
    gs_draw_series(figure, picture->plot);
  }
  gs_figure_close(figure);
  gs_result_folder folder = picture->gallery->folder;
  const char *path = gs_result_draft_path(figure->context, folder, picture->file);
  gs_result_check_written(figure->context, folder, picture->file,
                          gs_canvas_save(figure->canvas, path));
}

static bool claim_file(gallery *gallery, const char *file, place place) {
  gs_context *context = gallery->context;
  if (gallery->files.count == MOST_PICTURES) {
    remark(gallery,
           gs_format(context, "warning: only the first %d pictures were drawn", MOST_PICTURES));
    return false;
  }
  GS_EACH(taken, gallery->files) {
    if (strcmp(*taken, file) != 0) continue;
    gs_throw(context,
             "%s/%s holds another picture, so '%s' cannot have it: rename a result or field",
             gallery->folder.name, file, place.path);
  }
  GS_PUSH(context, gallery->files, file);
  return true;
}

// Each picture has an arena of its own, since its pixels are many.
static void add_picture(gallery *gallery, picture picture, place place, const char *ending) {
  gs_context *context = gallery->context, arena = {0};
  picture.gallery = gallery;
  picture.file = gs_format(context, "%s%s.png", place.stem, ending);
  if (!claim_file(gallery, picture.file, place)) return;
  gs_datum *model = gs_datum_member(gallery->run, "model");
  picture.figure = (gs_figure){
      .context = &arena,
      .title = gs_format(context, "%s: %s",
                         model && model->kind == GS_DATUM_STRING ? model->string : "", place.path)};
  char failure[1024] = "";
  if (!gs_protect(&arena, draw_and_save, &picture))
    snprintf(failure, sizeof failure, "%s", arena.error);
  gs_context_free(&arena);
  if (*failure) gs_throw(context, "%s", failure);
}

static void add_plot(gallery *gallery, const gs_plot *plot, const char *counted_field,
                     place place) {
  if (plot->problem)
    remark(gallery, gs_format(gallery->context, "warning: '%s' is drawn without its `plot`: %s",
                              place.path, plot->problem));
  if (plot->rank == 1 || (plot->edges && gs_series_rows(plot) <= GS_MOST_SERIES_PANELS)) {
    add_picture(gallery, (picture){.plot = plot, .counted_field = counted_field}, place, "");
    return;
  }
  gs_cut cut = gs_volume_choose_cut(gs_volume_whole(plot));
  picture grid = {.plot = plot, .cut = &cut, .view = GS_VIEW_VALUES};
  add_picture(gallery, grid, place, "");
  grid.view = GS_VIEW_ERRORS;
  if (plot->has_errors) add_picture(gallery, grid, place, ".stderr");
  grid.view = GS_VIEW_FRAMES;
  if (plot->rank > 3) add_picture(gallery, grid, place, ".frames");
}

static place place_of_member(gs_context *context, gs_datum *parent, int index, place outer) {
  const char *name = parent->members.items[index]->name;
  place inner = {outer.path, gs_result_member_stem(context, parent, index, outer.stem)};
  if (inner.stem != outer.stem)
    inner.path = name ? gs_format(context, "%s.%s", outer.path, name)
                      : gs_format(context, "%s[%d]", outer.path, index + 1);
  return inner;
}

// `result` is the record whose `value` is `datum`, if there is one. `hints` serve all below it.
static void visit(gallery *gallery, gs_datum *result, gs_datum *datum, gs_datum *hints,
                  place place) {
  gs_context *context = gallery->context;
  if (gs_plot_can_read(datum)) {
    gs_plot plot = gs_plot_read(context, result, datum, hints);
    add_plot(gallery, &plot, NULL, place);
    return;
  }
  gs_datum *value = datum->is_record_array ? NULL : gs_datum_member(datum, "value");
  gs_datum *own_hints = gs_hints_find(datum), *count = gs_datum_member(result, "count");
  if (own_hints && own_hints->kind == GS_DATUM_BOOLEAN) return;
  if (own_hints) hints = own_hints;
  // Records with a count were collected, and their order means little.
  bool are_collected = datum->kind == GS_DATUM_RECORD && count && count->kind == GS_DATUM_NUMBER;
  bool has_shaped_value = value && (value->kind == GS_DATUM_ARRAY || value->members.count > 0);
  for (int i = 0; i < datum->members.count; i++) {
    gs_datum *member = datum->members.items[i];
    if (member == own_hints || (has_shaped_value && member != value)) continue;
    struct place inner = place_of_member(context, datum, i, place);
    if (are_collected && gs_plot_can_read(member)) {
      gs_plot plot = gs_plot_read(context, NULL, member, hints);
      add_plot(gallery, &plot, member->name, inner);
    } else {
      visit(gallery, member == value ? datum : NULL, member, hints, inner);
    }
  }
}

void gs_pictures_write(gs_context *context, gs_datum *run, gs_result_folder folder,
                       void (*tell)(void *data, const char *text), void *data) {
  gallery gallery = {context, run, .folder = folder};
  gs_datum *results = gs_datum_member(run, "results");
  GS_EACH(result, results->members) {
    const char *name = (*result)->name;
    visit(&gallery, NULL, *result, NULL, (place){name, gs_file_stem(context, name)});
  }
  if (gallery.files.count == 0)
    tell(data,
         "note: there is nothing to plot; pictures are drawn of histograms, arrays and records");
  GS_EACH(text, gallery.remarks) tell(data, *text);
}

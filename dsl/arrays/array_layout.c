// Turns a layout into offsets and strides. Sizes are floats here: see gs_array_lay_out.
#include "dsl/arrays/array_private.h"

#include <math.h>

static int64_t whole(double bytes) {
  return (int64_t)fmin(bytes, 0x1p53);
}

static double round_up(double bytes, double multiple) {
  return ceil(bytes / multiple) * multiple;
}

static double element_size(const gs_array_field *field) {
  return gs_elements[field->element].size;
}

// Steps along `axis` in tiles that lie `outer` bytes apart. Returns the bytes of the whole axis.
static double cut_axis(const gs_array_plan *plan, gs_array_field *field, int axis, int64_t tile,
                       double outer, double inner) {
  field->strides[axis] = (gs_stride){tile, whole(outer), tile > 1 ? whole(inner) : 0};
  return outer * fmax(1, ceil((double)plan->shape[axis] / (double)tile));
}

// Row-major order over the axes from `first` on, in cells of `bytes`. Returns the bytes of all.
static double row_major(const gs_array_plan *plan, gs_array_field *field, int first, double bytes) {
  for (int axis = plan->rank - 1; axis >= first; axis--)
    bytes = cut_axis(plan, field, axis, 1, bytes, 0);
  return bytes;
}

// Places `lanes` numbers of each field after one another, aligned as in a C struct.
static double place_record(const gs_array_plan *plan, gs_array_field *fields, int64_t lanes) {
  double bytes = 0, alignment = 1;
  for (int i = 0; i < plan->field_count; i++) {
    double size = element_size(&fields[i]);
    bytes = round_up(bytes, size);
    fields[i].offset = whole(bytes);
    bytes += size * (double)lanes;
    alignment = fmax(alignment, size);
  }
  return round_up(bytes, alignment);
}

static double lay_out_aos(const gs_array_plan *plan, gs_array_field *fields) {
  double record = place_record(plan, fields, 1), bytes = 0;
  for (int i = 0; i < plan->field_count; i++) {
    fields[i].cell_stride = whole(record);
    bytes = row_major(plan, &fields[i], 0, record);
  }
  return bytes;
}

static double lay_out_soa(const gs_array_plan *plan, gs_array_field *fields) {
  if (!fields->name && plan->rank > 1)
    return row_major(plan, fields, 1, cut_axis(plan, fields, 0, 1, element_size(fields), 0));
  double bytes = 0;
  for (int i = 0; i < plan->field_count; i++) {
    fields[i].offset = whole(bytes);
    fields[i].cell_stride = whole(element_size(&fields[i]));
    bytes += round_up(row_major(plan, &fields[i], 0, element_size(&fields[i])), GS_ARRAY_ALIGNMENT);
  }
  return bytes;
}

static double lay_out_aosoa(const gs_array_plan *plan, gs_array_field *fields) {
  double record = place_record(plan, fields, plan->tile[0]), bytes = 0;
  for (int i = 0; i < plan->field_count; i++) {
    double page = row_major(plan, &fields[i], 1, record);
    bytes = cut_axis(plan, &fields[i], 0, plan->tile[0], page, element_size(&fields[i]));
  }
  return bytes;
}

static double lay_out_tiled(const gs_array_plan *plan, gs_array_field *fields) {
  double record = place_record(plan, fields, 1), tile = record, bytes = 0;
  for (int axis = 0; axis < plan->rank; axis++) tile *= (double)plan->tile[axis];
  for (int i = 0; i < plan->field_count; i++) {
    double inner = record;
    bytes = tile;
    for (int axis = plan->rank - 1; axis >= 0; axis--) {
      bytes = cut_axis(plan, &fields[i], axis, plan->tile[axis], bytes, inner);
      inner *= (double)plan->tile[axis];
    }
  }
  return bytes;
}

int64_t gs_array_record_size(const gs_array_plan *plan, gs_array_field *fields) {
  return whole(place_record(plan, fields, 1));
}

double gs_array_lay_out(const gs_array_plan *plan, gs_array_field *fields) {
  switch (plan->order) {
  case GS_ARRAY_SOA: return lay_out_soa(plan, fields);
  case GS_ARRAY_AOSOA: return lay_out_aosoa(plan, fields);
  case GS_ARRAY_TILED: return lay_out_tiled(plan, fields);
  case GS_ARRAY_PLACED: return place_record(plan, fields, 1) * (double)plan->place_count;
  default: return lay_out_aos(plan, fields);
  }
}

// Sums, extremes and scaling of whole arrays.
#include "dsl/arrays/array_private.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { LANES = 16, BLOCK_CELLS = 1024 };

static bool is_packed(const gs_array_field *field) {
  return field->cell_stride == gs_elements[field->element].size;
}

static bool sum_exactly(const gs_array *array, int field, int64_t *sum) {
  for (int64_t cell = 0; cell < array->cells; cell++)
    if (__builtin_add_overflow(*sum, gs_array_number(array, field, cell).integer, sum))
      return false;
  return true;
}

// Compensated sums that do not wait for each other. Knuth's two-sum finds what an addition has
// lost, whichever term is larger.
typedef struct lane_sums {
  double sum[LANES], lost[LANES];
} lane_sums;

static inline void add_to_lane(lane_sums *lanes, int i, double term) {
  const double next = lanes->sum[i] + term, taken = next - lanes->sum[i];
  lanes->lost[i] += (lanes->sum[i] - (next - taken)) + (term - taken);
  lanes->sum[i] = next;
}

// Adds most of the cells of a long array of floats, and returns how many.
static int64_t add_in_lanes(lane_sums *total, const gs_array *array, const gs_array_field *field) {
  if (!is_packed(field) || !gs_elements[field->element].is_float || array->cells < BLOCK_CELLS)
    return 0;
  const void *cells = (const char *)array->bytes + field->offset;
  const int64_t count = array->cells / LANES * LANES;
  lane_sums lanes = {0};
  for (int64_t done = 0; done < count; done += LANES) {
    if (field->element == GS_ELEMENT_F32)
      for (int i = 0; i < LANES; i++) add_to_lane(&lanes, i, ((const float *)cells)[done + i]);
    else
      for (int i = 0; i < LANES; i++) add_to_lane(&lanes, i, ((const double *)cells)[done + i]);
  }
  for (int i = 0; i < LANES; i++) {
    add_to_lane(total, 0, lanes.sum[i]);
    total->lost[0] += lanes.lost[i];
  }
  return count;
}

gs_number gs_array_total(const gs_array *array, int field) {
  int64_t exact = 0;
  if (!gs_elements[array->fields[field].element].is_float && sum_exactly(array, field, &exact))
    return gs_number_integer(exact);
  lane_sums total = {0};
  for (int64_t i = add_in_lanes(&total, array, &array->fields[field]); i < array->cells; i++)
    add_to_lane(&total, 0, gs_number_double(gs_array_number(array, field, i)));
  return gs_number_real(isfinite(total.sum[0]) ? total.sum[0] + total.lost[0] : total.sum[0]);
}

static bool is_less(gs_number a, gs_number b) {
  return a.is_float ? a.real < b.real : a.integer < b.integer;
}

typedef struct range {
  double least, most; // both NaN if any cell is
} range;

// Loops of a fixed length, and without branches, become vector instructions.
#define DEFINE_RANGE(type)                                                                         \
  static range range_of_##type(const type *cells, int64_t count) {                                 \
    type least[LANES], most[LANES], nans[LANES] = {0};                                             \
    for (int i = 0; i < LANES; i++) least[i] = most[i] = cells[0];                                 \
    for (int64_t done = 0; done < count; done += LANES) {                                          \
      const type *next = cells + (done + LANES <= count ? done : count - LANES);                   \
      for (int i = 0; i < LANES; i++) {                                                            \
        least[i] = next[i] < least[i] ? next[i] : least[i];                                        \
        most[i] = next[i] > most[i] ? next[i] : most[i];                                           \
        nans[i] = next[i] != next[i] ? 1 : nans[i];                                                \
      }                                                                                            \
    }                                                                                              \
    range all = {cells[0], cells[0]};                                                              \
    for (int i = 0; i < LANES; i++) {                                                              \
      if (nans[i] != 0) return (range){NAN, NAN};                                                  \
      all = (range){fmin(all.least, least[i]), fmax(all.most, most[i])};                           \
    }                                                                                              \
    return all;                                                                                    \
  }
DEFINE_RANGE(uint8_t)
DEFINE_RANGE(uint16_t)
DEFINE_RANGE(float)
DEFINE_RANGE(double)

// False if the cells must go one by one.
static bool find_range(const gs_array *array, const gs_array_field *field, range *found) {
  if (!is_packed(field) || array->cells < LANES) return false;
  const void *cells = (const char *)array->bytes + field->offset;
  switch (field->element) {
  case GS_ELEMENT_U8: *found = range_of_uint8_t(cells, array->cells); return true;
  case GS_ELEMENT_U16: *found = range_of_uint16_t(cells, array->cells); return true;
  case GS_ELEMENT_F32: *found = range_of_float(cells, array->cells); return true;
  case GS_ELEMENT_F64: *found = range_of_double(cells, array->cells); return true;
  default: return false;
  }
}

gs_number gs_array_extreme(const gs_array *array, int field, bool greatest) {
  range all;
  if (find_range(array, &array->fields[field], &all)) {
    const double extreme = greatest ? all.most : all.least;
    return gs_elements[array->fields[field].element].is_float ? gs_number_real(extreme)
                                                              : gs_number_integer((int64_t)extreme);
  }
  gs_number best = gs_array_number(array, field, 0);
  for (int64_t cell = 1; cell < array->cells; cell++) {
    gs_number number = gs_array_number(array, field, cell);
    if (number.is_float && isnan(number.real)) return number;
    if (greatest ? is_less(best, number) : is_less(number, best)) best = number;
  }
  return best;
}

static gs_array *plain_self(lua_State *L, const char *method, int argument_count) {
  gs_array *array = gs_array_self(L);
  if (gs_array_has_records(array))
    gs_array_fail(L, "%s needs an array of numbers, not of records: take one with a:field(\"%s\")",
                  method, array->fields[0].name);
  if (lua_gettop(L) - 1 > argument_count)
    gs_array_fail(L, "too many arguments to %s, which works on the whole array", method);
  gs_array_read(L, array);
  return array;
}

int gs_array_sum(lua_State *L) {
  gs_array_push_number(L, gs_array_total(plain_self(L, "sum", 0), 0));
  return 1;
}

static int push_extreme(lua_State *L, const char *method, bool greatest) {
  const gs_array *array = plain_self(L, method, 0);
  if (array->cells == 0) gs_array_fail(L, "an empty array has no %s", method);
  gs_array_push_number(L, gs_array_extreme(array, 0, greatest));
  return 1;
}

int gs_array_min(lua_State *L) {
  return push_extreme(L, "min", false);
}

int gs_array_max(lua_State *L) {
  return push_extreme(L, "max", true);
}

static gs_number product(gs_number a, gs_number b) {
  int64_t exact;
  if (a.is_float || b.is_float) return gs_number_real(gs_number_double(a) * gs_number_double(b));
  if (!__builtin_mul_overflow(a.integer, b.integer, &exact)) return gs_number_integer(exact);
  // Just beyond -2^63 the float product would round back into range.
  double rounded = (double)a.integer * (double)b.integer;
  return gs_number_real(rounded == -0x1p63 ? nextafter(rounded, -INFINITY) : rounded);
}

// Blocks that would stay as they are, such as zeros that take no memory, are not written.
#define DEFINE_SCALE(type)                                                                         \
  static void scale_##type(char *bytes, int64_t count, const double *factors, int64_t block) {     \
    type scaled[BLOCK_CELLS] = {0};                                                                \
    for (; count > 0; count -= block, bytes += (size_t)block * sizeof(type)) {                     \
      const size_t size = (size_t)(count < block ? count : block) * sizeof(type);                  \
      memcpy(scaled, bytes, size);                                                                 \
      for (int i = 0; i < BLOCK_CELLS; i++) scaled[i] = (type)(scaled[i] * factors[i]);            \
      if (memcmp(bytes, scaled, size) != 0) memcpy(bytes, scaled, size);                           \
    }                                                                                              \
  }
DEFINE_SCALE(float)
DEFINE_SCALE(double)

// False if the cells must go one by one.
static bool scale_floats(lua_State *L, gs_array *array, const double *factors, int64_t period) {
  const gs_element element = array->fields[0].element;
  if (!is_packed(array->fields) || !gs_elements[element].is_float || period > BLOCK_CELLS ||
      array->cells < LANES)
    return false;
  range all = {0};
  if (element == GS_ELEMENT_F32) find_range(array, array->fields, &all);
  double repeated[BLOCK_CELLS];
  for (int i = 0; i < BLOCK_CELLS; i++) {
    repeated[i] = factors[i % period];
    if (!(fmax(-all.least, all.most) * fabs(repeated[i]) <= FLT_MAX)) return false;
  }
  (element == GS_ELEMENT_F32 ? scale_float : scale_double)(gs_array_write(L, array), array->cells,
                                                           repeated, BLOCK_CELLS / period * period);
  return true;
}

static bool has_last_axes(const gs_array *array, const gs_array *factors) {
  bool fits = factors != array && factors->rank <= array->rank && !gs_array_has_records(factors) &&
              factors->fields[0].element == GS_ELEMENT_F64 && is_packed(factors->fields);
  for (int axis = 0; fits && axis < factors->rank; axis++)
    fits = factors->shape[axis] == array->shape[array->rank - factors->rank + axis];
  return fits;
}

static gs_number scaled_cell(const gs_array *array, int64_t cell, const gs_array *factors,
                             gs_number factor) {
  return product(gs_array_number(array, 0, cell),
                 factors ? gs_array_number(factors, 0, cell % factors->cells) : factor);
}

int gs_array_scale(lua_State *L) {
  gs_array *array = plain_self(L, "scale", 1), *factors = gs_array_test(L, 2);
  if (factors ? !has_last_axes(array, factors) : lua_type(L, 2) != LUA_TNUMBER)
    gs_array_fail(L, "scale takes a number, not %s%s", gs_array_show_value(L, 2),
                  factors ? ", unless that has f64 in the shape of the last axes" : "");
  int is_integer = 0;
  const int64_t integer = lua_tointegerx(L, 2, &is_integer);
  const double real = lua_tonumber(L, 2);
  const gs_number factor = is_integer ? gs_number_integer(integer) : gs_number_real(real);
  const double *reals = factors ? gs_array_read(L, factors) : &real;
  if (!scale_floats(L, array, reals, factors ? factors->cells : 1)) {
    // A trial pass, so that a product that doesn't fit leaves the array as it was.
    for (int64_t cell = 0, scratch = 0; cell < array->cells; cell++) {
      gs_number scaled = scaled_cell(array, cell, factors, factor);
      if (!gs_number_store(array->fields[0].element, &scratch, scaled))
        gs_array_put(L, array, 0, cell, scaled); // fails, naming the cell
    }
    gs_array_write(L, array);
    for (int64_t cell = 0; cell < array->cells; cell++)
      gs_array_put(L, array, 0, cell, scaled_cell(array, cell, factors, factor));
  }
  lua_settop(L, 1);
  return 1;
}

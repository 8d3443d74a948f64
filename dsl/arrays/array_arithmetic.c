// Sums, extremes and scaling of whole arrays.
#include "dsl/arrays/array_private.h"

#include <float.h>
#include <math.h>

static bool sum_exactly(const gs_array *array, int field, int64_t *sum) {
  for (int64_t cell = 0; cell < array->cells; cell++)
    if (__builtin_add_overflow(*sum, gs_array_number(array, field, cell).integer, sum))
      return false;
  return true;
}

gs_number gs_array_total(const gs_array *array, int field) {
  int64_t exact = 0;
  if (!gs_elements[array->fields[field].element].is_float && sum_exactly(array, field, &exact))
    return gs_number_integer(exact);
  // Neumaier's variant of Kahan's sum, which also holds when a term outweighs the sum so far.
  double sum = 0, lost = 0;
  for (int64_t cell = 0; cell < array->cells; cell++) {
    double term = gs_number_double(gs_array_number(array, field, cell)), next = sum + term;
    lost += fabs(sum) >= fabs(term) ? (sum - next) + term : (term - next) + sum;
    sum = next;
  }
  return gs_number_real(isfinite(sum) ? sum + lost : sum);
}

static bool is_less(gs_number a, gs_number b) {
  return a.is_float ? a.real < b.real : a.integer < b.integer;
}

// Without branches, so that the C compiler can use vectors.
#define DEFINE_EXTREME(type)                                                                       \
  static double extreme_of_##type(const type *cells, int64_t count, bool greatest) {               \
    type least = cells[0], most = cells[0];                                                        \
    bool has_nan = false;                                                                          \
    for (int64_t i = 0; i < count; i++) {                                                          \
      least = cells[i] < least ? cells[i] : least;                                                 \
      most = cells[i] > most ? cells[i] : most;                                                    \
      has_nan |= isnan((double)cells[i]);                                                          \
    }                                                                                              \
    return has_nan ? NAN : greatest ? most : least;                                                \
  }
DEFINE_EXTREME(uint8_t)
DEFINE_EXTREME(uint16_t)
DEFINE_EXTREME(float)
DEFINE_EXTREME(double)

static bool is_packed(const gs_array_field *field) {
  return field->cell_stride == gs_elements[field->element].size;
}

gs_number gs_array_extreme(const gs_array *array, int field, bool greatest) {
  const gs_array_field *own = &array->fields[field];
  const void *cells = (const char *)array->bytes + own->offset;
  if (is_packed(own)) {
    switch (own->element) {
    case GS_ELEMENT_U8:
      return gs_number_integer((int64_t)extreme_of_uint8_t(cells, array->cells, greatest));
    case GS_ELEMENT_U16:
      return gs_number_integer((int64_t)extreme_of_uint16_t(cells, array->cells, greatest));
    case GS_ELEMENT_F32: return gs_number_real(extreme_of_float(cells, array->cells, greatest));
    case GS_ELEMENT_F64: return gs_number_real(extreme_of_double(cells, array->cells, greatest));
    default: break;
    }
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

// Cells that stay 0 are not written, so that they still take no memory.
#define DEFINE_SCALE(type)                                                                         \
  static void scale_##type(void *bytes, int64_t count, const double *factors, int64_t period) {    \
    type *cells = bytes; /* NOLINT(bugprone-macro-parentheses) */                                  \
    for (int64_t i = 0, phase = 0; i < count; i++, phase = phase + 1 < period ? phase + 1 : 0) {   \
      const type scaled = (type)(cells[i] * factors[phase]);                                       \
      if (scaled != cells[i] || signbit(scaled) != signbit(cells[i])) cells[i] = scaled;           \
    }                                                                                              \
  }
DEFINE_SCALE(float)
DEFINE_SCALE(double)

static bool fits_f32_when_scaled(const gs_array *array, const double *factors, int64_t period) {
  float largest = 0;
  const float *cells = array->bytes;
  for (int64_t i = 0; i < array->cells; i++)
    largest = fabsf(cells[i]) > largest ? fabsf(cells[i]) : largest;
  for (int64_t i = 0; i < period; i++)
    if (!(largest * fabs(factors[i]) <= FLT_MAX)) return false;
  return true;
}

// False if the cells must go one by one.
static bool scale_floats(lua_State *L, gs_array *array, const double *factors, int64_t period) {
  const gs_element element = array->fields[0].element;
  if (!is_packed(array->fields) || !gs_elements[element].is_float) return false;
  if (element == GS_ELEMENT_F32 && !fits_f32_when_scaled(array, factors, period)) return false;
  (element == GS_ELEMENT_F32 ? scale_float : scale_double)(gs_array_write(L, array), array->cells,
                                                           factors, period);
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

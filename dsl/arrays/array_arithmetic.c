// Sums, extremes and scaling of whole arrays.
#include "dsl/arrays/array_private.h"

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

static double extreme_of_doubles(const double *cells, int64_t count, bool greatest) {
  double best = cells[0];
  for (int64_t i = 1; i < count; i++) {
    if (isnan(cells[i])) return cells[i];
    if (greatest ? best < cells[i] : cells[i] < best) best = cells[i];
  }
  return best;
}

gs_number gs_array_extreme(const gs_array *array, int field, bool greatest) {
  const gs_array_field *own = &array->fields[field];
  if (own->element == GS_ELEMENT_F64 && own->cell_stride == sizeof(double))
    return gs_number_real(extreme_of_doubles(
        (const double *)((const char *)array->bytes + own->offset), array->cells, greatest));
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

int gs_array_scale(lua_State *L) {
  gs_array *array = plain_self(L, "scale", 1);
  if (lua_type(L, 2) != LUA_TNUMBER)
    gs_array_fail(L, "scale takes a number, not %s", gs_array_show_value(L, 2));
  int is_integer = 0;
  int64_t integer = lua_tointegerx(L, 2, &is_integer);
  gs_number factor = is_integer ? gs_number_integer(integer) : gs_number_real(lua_tonumber(L, 2));
  // A trial pass, so that a product that doesn't fit leaves the array as it was.
  for (int64_t cell = 0, scratch = 0; cell < array->cells; cell++) {
    gs_number scaled = product(gs_array_number(array, 0, cell), factor);
    if (!gs_number_store(array->fields[0].element, &scratch, scaled))
      gs_array_put(L, array, 0, cell, scaled); // fails, naming the cell
  }
  gs_array_write(L, array);
  for (int64_t cell = 0; cell < array->cells; cell++)
    gs_array_put(L, array, 0, cell, product(gs_array_number(array, 0, cell), factor));
  lua_settop(L, 1);
  return 1;
}

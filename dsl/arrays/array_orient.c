// a:orient(points): the volumes and heights of tetrahedra, which it makes right-handed.
#include "dsl/arrays/array_private.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct vector {
  double x, y, z;
} vector;

static vector minus(vector a, vector b) {
  return (vector){a.x - b.x, a.y - b.y, a.z - b.z};
}

static vector cross(vector a, vector b) {
  return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static double dot(vector a, vector b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

static double greater_square(double square, vector v) {
  return dot(v, v) > square ? dot(v, v) : square;
}

static void orient_row(int32_t *row, const vector *points, double *volume, double *height) {
  const double rounding = 0x1p-48; // of a triple product, as a share of its factors' lengths
  vector a = points[row[0] - 1], b = minus(points[row[1] - 1], a);
  vector c = minus(points[row[2] - 1], a), d = minus(points[row[3] - 1], a);
  double triple = dot(b, cross(c, d));
  if (triple < 0) {
    int32_t third = row[2];
    row[2] = row[3];
    row[3] = third;
  }
  double widest = greater_square(greater_square(0, cross(b, c)), cross(c, d));
  widest = greater_square(greater_square(widest, cross(d, b)), cross(minus(c, b), minus(d, b)));
  bool is_sure = fabs(triple) > rounding * sqrt(dot(b, b) * dot(c, c) * dot(d, d));
  *volume = is_sure ? fabs(triple) / 6 : 0;
  *height = is_sure ? fabs(triple) / sqrt(widest) : 0;
}

static bool has_rows(const gs_array *array, gs_element element, int64_t width) {
  return array && !gs_array_has_records(array) && strcmp(array->layout, "aos") == 0 &&
         array->fields[0].element == element && array->rank == 2 && array->shape[1] == width;
}

int gs_array_orient(lua_State *L) {
  gs_array *array = gs_array_self(L), *points = gs_array_test(L, 2);
  if (!has_rows(array, GS_ELEMENT_I32, 4) || !has_rows(points, GS_ELEMENT_F64, 3))
    gs_array_fail(L, "orient needs an i32 array of shape {n, 4}, and f64 points of shape {m, 3}, "
                     "in the layout \"aos\"");
  int32_t *cells = gs_array_write(L, array);
  for (int64_t i = 0; i < array->cells; i++)
    if (cells[i] < 1 || cells[i] > points->shape[0])
      gs_array_fail(L, "index %d is out of range 1..%" PRId64 " (row %" PRId64 " for orient)",
                    cells[i], points->shape[0], i / 4 + 1);
  const vector *places = gs_array_read(L, points);
  double *volumes = gs_array_write(L, gs_array_push(L, GS_ELEMENT_F64, 1, array->shape));
  double *heights = gs_array_write(L, gs_array_push(L, GS_ELEMENT_F64, 1, array->shape));
  for (int64_t row = 0; row < array->shape[0]; row++)
    orient_row(cells + 4 * row, places, volumes + row, heights + row);
  return 2;
}

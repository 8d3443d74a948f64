// Reads the data of a .npy file into an array.
#include "dsl/arrays/array_private.h"
#include "dsl/arrays/npy.h"
#include "dsl/arrays/npy_header.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { BATCH_BYTES = 1 << 16 };

// Comes before the allocation, so that a damaged shape is called that and not "too large".
static void check_not_truncated(lua_State *L, FILE *file, const char *path,
                                const gs_npy_header *header) {
  struct stat status;
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) return;
  double needed = (double)header->record_size, present = (double)(status.st_size - ftello(file));
  for (int axis = 0; axis < header->rank; axis++) needed *= (double)header->shape[axis];
  if (needed > present)
    gs_array_fail(L,
                  "%s: the file is truncated: its shape %s needs %.0f bytes of data, but it has "
                  "%.0f; copy or write it again",
                  path, gs_array_show_shape(L, header->rank, header->shape), needed, present);
}

static gs_array *push_array(lua_State *L, const char *path, const gs_npy_header *header) {
  double span = (double)header->record_size;
  for (int axis = 0; axis < header->rank; axis++) span *= fmax(1, (double)header->shape[axis]);
  if (span > 0x1p48)
    gs_array_fail(L, "%s: the shape %s is too large; write the file again with numpy.save", path,
                  gs_array_show_shape(L, header->rank, header->shape));
  gs_array_field *fields = lua_newuserdatauv(L, (size_t)header->column_count * sizeof *fields, 0);
  for (int i = 0; i < header->column_count; i++)
    fields[i] =
        (gs_array_field){.name = header->columns[i].name, .element = header->columns[i].element};
  gs_array_plan plan = {
      .rank = header->rank, .field_count = header->column_count, .fields = fields, .layout = "aos"};
  memcpy(plan.shape, header->shape, sizeof plan.shape);
  return gs_array_push_planned(L, &plan);
}

static bool is_unsigned_64(const gs_npy_column *column) {
  return column->kind == 'u' && column->size == 8;
}

static bool is_stored_as_in_memory(const gs_npy_header *header, const gs_array *array) {
  for (int i = 0; i < header->column_count; i++) {
    const gs_npy_column *column = &header->columns[i];
    if (column->is_swapped || is_unsigned_64(column) || column->offset != array->fields[i].offset ||
        column->size != gs_elements[column->element].size)
      return false;
  }
  return header->record_size == array->fields[0].cell_stride &&
         (!header->is_fortran_order || header->rank == 1);
}

static double half_to_double(unsigned bits) {
  int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  double magnitude = ldexp(exponent ? fraction + 1024 : fraction, (exponent ? exponent : 1) - 25);
  if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
  return bits >> 15 ? -magnitude : magnitude;
}

static gs_number decode(const gs_npy_column *column, const unsigned char *record) {
  unsigned char bytes[8] = {0};
  for (int i = 0; i < column->size; i++)
    bytes[i] = record[column->offset + (column->is_swapped ? column->size - 1 - i : i)];
  if (column->size == gs_elements[column->element].size)
    return gs_number_load(column->element, bytes);
  if (column->size == 1) return gs_number_integer((int8_t)bytes[0]);
  uint16_t bits;
  memcpy(&bits, bytes, sizeof bits);
  return column->kind == 'f' ? gs_number_real(half_to_double(bits))
                             : gs_number_integer((int16_t)bits);
}

// The cell that the file holds at `position`.
static int64_t cell_at(const gs_npy_header *header, int64_t position) {
  if (!header->is_fortran_order) return position;
  int64_t cell = 0;
  for (int axis = 0; axis < header->rank; axis++) {
    cell = cell * header->shape[axis] + position % header->shape[axis];
    position /= header->shape[axis];
  }
  return cell;
}

static void convert_record(lua_State *L, const char *path, const gs_npy_header *header,
                           const unsigned char *record, gs_array *array, int64_t cell) {
  for (int i = 0; i < header->column_count; i++) {
    gs_number number = decode(&header->columns[i], record);
    if (is_unsigned_64(&header->columns[i]) && number.integer < 0)
      gs_array_fail(L,
                    "%s: the uint64 value %" PRIu64 " does not fit in i64; convert the array "
                    "with a.astype('float64')",
                    path, (uint64_t)number.integer);
    gs_array_put(L, array, i, cell, number);
  }
}

static void read_converting(lua_State *L, FILE *file, const char *path, const gs_npy_header *header,
                            gs_array *array) {
  int64_t batch = BATCH_BYTES / header->record_size + 1;
  unsigned char *records = lua_newuserdatauv(L, (size_t)(batch * header->record_size), 0);
  for (int64_t first = 0; first < array->cells; first += batch) {
    int64_t count = array->cells - first < batch ? array->cells - first : batch;
    gs_npy_read_bytes(L, file, path, records, (size_t)(count * header->record_size));
    for (int64_t i = 0; i < count; i++)
      convert_record(L, path, header, records + i * header->record_size, array,
                     cell_at(header, first + i));
  }
  lua_pop(L, 1);
}

gs_array *gs_npy_push(lua_State *L, FILE *file, const char *path) {
  int result = lua_gettop(L) + 1;
  gs_npy_header header = gs_npy_read_header(L, file, path);
  check_not_truncated(L, file, path, &header);
  gs_array *array = push_array(L, path, &header);
  if (is_stored_as_in_memory(&header, array)) {
    gs_npy_read_bytes(L, file, path, array->bytes, (size_t)(array->cells * header.record_size));
  } else {
    read_converting(L, file, path, &header, array);
  }
  if (fgetc(file) != EOF)
    gs_array_fail(L,
                  "%s: more data follow the array of shape %s; save each array to a file of its "
                  "own",
                  path, gs_array_show_shape(L, array->rank, array->shape));
  lua_replace(L, result);
  lua_settop(L, result);
  return array;
}

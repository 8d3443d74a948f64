// Work on many cells at once, for arrays of numbers in NumPy's order. array.lua checks the rest.
#include "dsl/arrays/array_private.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <string.h>

static size_t cell_size(const gs_array *array) {
  return (size_t)gs_elements[array->fields[0].element].size;
}

static bool is_plain(const gs_array *array) {
  return !gs_array_has_records(array) && strcmp(array->layout, "aos") == 0;
}

gs_array *gs_array_plain_self(lua_State *L, const char *what) {
  gs_array *array = gs_array_self(L);
  if (!is_plain(array))
    gs_array_fail(L, "%s needs an array of numbers in the layout \"aos\"; use a:%s first", what,
                  gs_array_has_records(array) ? "field" : "convert");
  return array;
}

// set_bytes(array, bytes)
int gs_array_set_bytes(lua_State *L) {
  gs_array *array = gs_array_plain_self(L, "`bytes`");
  size_t length, needed = (size_t)array->cells * cell_size(array);
  const char *bytes = luaL_checklstring(L, 2, &length);
  if (length != needed)
    gs_array_fail(L, "an array %s of %s needs %zu bytes, not %zu",
                  gs_array_show_shape(L, array->rank, array->shape),
                  gs_elements[array->fields[0].element].name, needed, length);
  if (length > 0) memcpy(gs_array_write(L, array), bytes, length);
  return 0;
}

int gs_array_tobytes(lua_State *L) {
  gs_array *array = gs_array_plain_self(L, "tobytes");
  lua_pushlstring(L, gs_array_read(L, array), (size_t)array->cells * cell_size(array));
  return 1;
}

// Moves to the next row of the box from `first` to before `end`. Returns false after the last.
static bool next_row(int rank, const int64_t *first, const int64_t *end, int64_t *indices) {
  for (int axis = rank - 2; axis >= 0; axis--) {
    if (++indices[axis] < end[axis]) return true;
    indices[axis] = first[axis];
  }
  return false;
}

// Pushes an array whose cells are read from `source` at these strides.
static int push_gathered(lua_State *L, gs_array *source, int rank, const int64_t *shape,
                         const gs_stride *strides) {
  gs_array *target = gs_array_push(L, source->fields[0].element, rank, shape);
  if (target->cells == 0) return 1;
  const char *from = gs_array_read(L, source);
  char *to = gs_array_write(L, target);
  const int64_t origin[GS_ARRAY_MAX_RANK] = {0};
  int64_t indices[GS_ARRAY_MAX_RANK] = {0};
  size_t size = cell_size(source);
  do {
    const char *row = from;
    for (int axis = 0; axis < rank - 1; axis++)
      row += gs_stride_offset(strides[axis], indices[axis]);
    for (int64_t i = 0; i < shape[rank - 1]; i++, to += size)
      memcpy(to, row + gs_stride_offset(strides[rank - 1], i), size);
  } while (next_row(rank, origin, shape, indices));
  return 1;
}

// False unless the argument is a list of `count` integers.
static bool read_integers(lua_State *L, int argument, int count, int64_t *integers) {
  int is_valid = lua_istable(L, argument) && lua_rawlen(L, argument) == (size_t)count;
  for (int i = 0; is_valid && i < count; i++) {
    lua_rawgeti(L, argument, i + 1);
    integers[i] = lua_tointegerx(L, -1, &is_valid);
    lua_pop(L, 1);
  }
  return is_valid;
}

// A box of cells to copy. Steps are in bytes, and no extent is 0.
typedef struct block {
  int rank;
  size_t size;
  int64_t shape[GS_ARRAY_MAX_RANK], from_steps[GS_ARRAY_MAX_RANK], to_steps[GS_ARRAY_MAX_RANK];
} block;

static inline void copy_strided(char *to, const char *from, int64_t step, int64_t count,
                                size_t size) {
  for (int64_t i = 0; i < count; i++) memcpy(to + i * size, from + i * step, size);
}

static void copy_axes(const block *box, int axis, char *to, const char *from) {
  int64_t count = box->shape[axis], step = box->from_steps[axis];
  if (axis < box->rank - 1) {
    for (int64_t i = 0; i < count; i++)
      copy_axes(box, axis + 1, to + i * box->to_steps[axis], from + i * step);
    return;
  }
  switch (box->size) { // so that each copy is one move
  case 1: copy_strided(to, from, step, count, 1); break;
  case 2: copy_strided(to, from, step, count, 2); break;
  case 4: copy_strided(to, from, step, count, 4); break;
  default: copy_strided(to, from, step, count, 8); break;
  }
}

// Halves the longest axis until the cells fit the cache on both sides.
static void copy_block(block box, char *to, const char *from) {
  enum { CACHED_CELLS = 1 << 15 };
  int64_t cells = 1;
  int longest = 0;
  for (int axis = 0; axis < box.rank; axis++) {
    cells *= box.shape[axis];
    if (box.shape[axis] > box.shape[longest]) longest = axis;
  }
  if (cells <= CACHED_CELLS) {
    copy_axes(&box, 0, to, from);
    return;
  }
  int64_t half = box.shape[longest] / 2, rest = box.shape[longest] - half;
  box.shape[longest] = half;
  copy_block(box, to, from);
  box.shape[longest] = rest;
  copy_block(box, to + half * box.to_steps[longest], from + half * box.from_steps[longest]);
}

// The axes count from 1.
static void read_axes(lua_State *L, int rank, int64_t *axes) {
  for (int axis = 0; axis < rank; axis++) axes[axis] = rank - axis;
  unsigned seen = 0;
  if (lua_isnoneornil(L, 2) || read_integers(L, 2, rank, axes))
    for (int axis = 0; axis < rank; axis++)
      if (axes[axis] >= 1 && axes[axis] <= rank) seen |= 1U << (axes[axis] - 1);
  if (seen != (1U << rank) - 1)
    gs_array_fail(L, "transpose takes a list with each of the axes 1 to %d once", rank);
}

// a:transpose([axes])
int gs_array_transpose(lua_State *L) {
  gs_array *source = gs_array_plain_self(L, "transpose");
  int64_t axes[GS_ARRAY_MAX_RANK] = {0}, shape[GS_ARRAY_MAX_RANK] = {0};
  read_axes(L, source->rank, axes);
  for (int axis = 0; axis < source->rank; axis++) shape[axis] = source->shape[axes[axis] - 1];
  gs_array *target = gs_array_push(L, source->fields[0].element, source->rank, shape);
  if (target->cells == 0) return 1;
  block box = {.size = cell_size(source), .shape = {1}};
  for (int axis = 0; axis < source->rank; axis++) {
    if (shape[axis] == 1) continue;
    box.shape[box.rank] = shape[axis];
    box.from_steps[box.rank] = source->fields[0].strides[axes[axis] - 1].outer;
    box.to_steps[box.rank++] = target->fields[0].strides[axis].outer;
  }
  if (box.rank == 0) box.rank = 1;
  const char *from = gs_array_read(L, source);
  copy_block(box, gs_array_write(L, target), from);
  return 1;
}

// a:add(b [, factor])
int gs_array_add(lua_State *L) {
  gs_array *array = gs_array_plain_self(L, "add"), *other = gs_array_test(L, 2);
  gs_element element = array->fields[0].element;
  if (!gs_elements[element].is_float || !other || !is_plain(other) ||
      other->fields[0].element != element || other->rank != array->rank ||
      memcmp(other->shape, array->shape, sizeof *array->shape * (size_t)array->rank) != 0 ||
      !(lua_isnoneornil(L, 3) || lua_type(L, 3) == LUA_TNUMBER))
    gs_array_fail(L,
                  "add takes two arrays of floats with one shape, type and layout, and a number");
  double factor = luaL_optnumber(L, 3, 1);
  const void *terms = gs_array_read(L, other);
  void *sums = gs_array_write(L, array);
  for (int64_t i = 0; i < array->cells; i++) {
    if (element == GS_ELEMENT_F64)
      ((double *)sums)[i] += factor * ((const double *)terms)[i];
    else
      ((float *)sums)[i] += (float)(factor * ((const float *)terms)[i]);
  }
  lua_settop(L, 1);
  return 1;
}

// untile(flat, shape, tile)
int gs_array_untile(lua_State *L) {
  gs_array *flat = gs_array_plain_self(L, "untile");
  gs_array_field field = {.element = flat->fields[0].element};
  gs_array_plan plan = {
      .rank = (int)luaL_len(L, 2), .field_count = 1, .fields = &field, .order = GS_ARRAY_TILED};
  luaL_argcheck(L, plan.rank <= GS_ARRAY_MAX_RANK && read_integers(L, 2, plan.rank, plan.shape), 2,
                "a shape expected");
  luaL_argcheck(L, read_integers(L, 3, plan.rank, plan.tile), 3, "a tile expected");
  luaL_argcheck(L, gs_array_lay_out(&plan, &field) <= (double)flat->size, 1, "too few cells");
  return push_gathered(L, flat, plan.rank, plan.shape, field.strides);
}

static char *row_at(const gs_array *array, char *bytes, const int64_t *indices) {
  for (int axis = 0; axis < array->rank; axis++)
    bytes += indices[axis] * array->fields[0].strides[axis].outer;
  return bytes;
}

// Makes `first` count from 0. Returns false if the box is empty.
static bool check_box(lua_State *L, const gs_array *array, int64_t *first, const int64_t *last) {
  for (int axis = 0; axis < array->rank; axis++)
    if (first[axis] > last[axis]) return false;
  for (int axis = 0; axis < array->rank; axis++) {
    if (first[axis] < 1 || last[axis] > array->shape[axis])
      gs_array_fail(L, "%" PRId64 "..%" PRId64 " is out of range 1..%" PRId64 " on axis %d",
                    first[axis], last[axis], array->shape[axis], axis + 1);
    first[axis]--;
  }
  return true;
}

// Writes rows that lie `step` bytes apart in `from`.
static void write_rows(lua_State *L, gs_array *array, const int64_t *first, const int64_t *end,
                       const char *from, size_t row_size, size_t step) {
  char *bytes = gs_array_write(L, array);
  int64_t indices[GS_ARRAY_MAX_RANK];
  memcpy(indices, first, sizeof indices);
  do {
    memmove(row_at(array, bytes, indices), from, row_size);
    from += step;
  } while (next_row(array->rank, first, end, indices));
}

// The same from an array that only a device holds, which then needs no memory on the host.
static void fetch_rows(lua_State *L, gs_array *array, const int64_t *first, const int64_t *end,
                       gs_array *source, size_t row_size) {
  enum { PIECE_BYTES = 1 << 22 };
  const size_t total = (size_t)source->cells * cell_size(source);
  const size_t piece_size = row_size < PIECE_BYTES ? PIECE_BYTES / row_size * row_size : row_size;
  char *bytes = gs_array_write(L, array), *piece = lua_newuserdatauv(L, piece_size, 0);
  int64_t indices[GS_ARRAY_MAX_RANK];
  memcpy(indices, first, sizeof indices);
  source->was_read = true;
  for (size_t done = 0; done < total; done += piece_size) {
    const size_t size = total - done < piece_size ? total - done : piece_size;
    source->mirror->pull_part(L, source->mirror, piece, done, size);
    for (const char *row = piece; row < piece + size; row += row_size) {
      memcpy(row_at(array, bytes, indices), row, row_size);
      next_row(array->rank, first, end, indices);
    }
  }
}

// a:fill(value, first, last)
int gs_array_fill_box(lua_State *L) {
  gs_array *array = gs_array_plain_self(L, "fill"), *source = gs_array_test(L, 2);
  int rank = array->rank;
  int64_t first[GS_ARRAY_MAX_RANK] = {0}, end[GS_ARRAY_MAX_RANK] = {0};
  if ((!source && lua_type(L, 2) != LUA_TNUMBER) || !read_integers(L, 3, rank, first) ||
      !read_integers(L, 4, rank, end))
    gs_array_fail(L, "fill takes a number or an array, and two corners of %d integers each", rank);
  if (!check_box(L, array, first, end)) return 0;
  size_t size = cell_size(array), row_size = (size_t)(end[rank - 1] - first[rank - 1]) * size;
  if (source) {
    bool fits = source->rank == rank && is_plain(source) &&
                source->fields[0].element == array->fields[0].element;
    for (int axis = 0; fits && axis < rank; axis++)
      fits = source->shape[axis] == end[axis] - first[axis];
    if (!fits) gs_array_fail(L, "fill needs an array of the box's shape, type and layout");
    if (source != array && !source->bytes && source->mirror && source->mirror->is_ahead)
      fetch_rows(L, array, first, end, source, row_size);
    else
      write_rows(L, array, first, end, gs_array_read(L, source), row_size, row_size);
    return 0;
  }
  char *bytes = gs_array_write(L, array), *row = row_at(array, bytes, first);
  gs_array_put(L, array, 0, (row - bytes) / (int64_t)size,
               lua_isinteger(L, 2) ? gs_number_integer(lua_tointeger(L, 2))
                                   : gs_number_real(lua_tonumber(L, 2)));
  for (size_t done = size; done < row_size; done *= 2)
    memcpy(row + done, row, done < row_size - done ? done : row_size - done);
  write_rows(L, array, first, end, row, row_size, 0);
  return 0;
}

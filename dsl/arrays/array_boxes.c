// a:boxes(): covers a volume of labels with large boxes that each hold one label. A box starts as
// the largest cube around a cell that has none yet, and grows until its faces meet other labels.
// The cells with the largest cubes go first, so that slivers get only what is left.
#include "dsl/arrays/array_private.h"

#include <lauxlib.h>
#include <string.h>

enum {
  RANK = 3,
  MOST_REACH = 63,
  DONE = 0xff, // in place of a reach: the cell has a box, or needs none
  GROWTH = 8,  // times the first cube's reach, which bounds the work at a curved surface
  LINES = 64,  // are swept together, since one alone would use a byte of each cache line
};

typedef struct box {
  int32_t first[RANK], last[RANK];
} box;

typedef struct volume {
  const void *labels;
  bool is_wide; // u16, not u8
  const int64_t *shape;
  int64_t cells;
  uint8_t *reach; // from each cell to the faces of its largest cube
  uint32_t *numbers;
} volume;

static unsigned label_at(const volume *v, int64_t cell) {
  return v->is_wide ? ((const uint16_t *)v->labels)[cell] : ((const uint8_t *)v->labels)[cell];
}

// ---- The largest cubes: a chessboard distance, by one sweep each way along each axis ----

// For each line, the latest time at which a cell had each reach. The time counts the cells of all
// sweeps, so that what an earlier one has left is too old to matter.
typedef struct history {
  int64_t latest[LINES][MOST_REACH + 1], time;
} history;

// A cell's reach becomes the least, over the cells behind it, of the greater of their reach and the
// gap to them. From one cell to the next, that grows by at most 1.
static void sweep(volume v, history *h, int64_t first, int64_t step, int64_t length, int lines) {
  const int64_t start = h->time + MOST_REACH + 1;
  for (int line = 0; line < lines; line++) h->latest[line][v.reach[first + line]] = start;
  for (int64_t i = 1; i < length; i++) {
    for (int line = 0; line < lines; line++) {
      const int64_t cell = first + i * step + line, now = start + i;
      const unsigned label = label_at(&v, cell);
      if (label == 0) continue; // it gets no box, and stops all reaches at its wall
      const int own = v.reach[cell], before = v.reach[cell - step];
      int least = before + (h->latest[line][before] < now - before - 1);
      if (label != label_at(&v, cell - step)) least = 0;
      h->latest[line][own] = now;
      if (least < own) v.reach[cell] = (uint8_t)least;
    }
  }
  h->time = start + length;
}

static void find_cubes(const volume *v) {
  history h = {0};
  memset(v->reach, MOST_REACH, (size_t)v->cells);
  int64_t step = v->cells;
  for (int axis = 0; axis < RANK; axis++) {
    const int64_t length = v->shape[axis];
    step /= length;
    for (int64_t slab = 0; slab < v->cells; slab += length * step) {
      for (int64_t first = slab; first < slab + step; first += LINES) {
        const int lines = slab + step - first < LINES ? (int)(slab + step - first) : LINES;
        sweep(*v, &h, first, step, length, lines);
        sweep(*v, &h, first + (length - 1) * step, -step, length, lines);
      }
    }
  }
}

// ---- Boxes ----

static int64_t row_at(const volume *v, int64_t i, int64_t j) {
  return (i * v->shape[1] + j) * v->shape[2];
}

// A row holds one label if it equals itself moved by a cell.
static bool is_filled(const volume *v, box b, unsigned label) {
  const size_t size = v->is_wide ? 2 : 1, rest = (size_t)(b.last[2] - b.first[2]) * size;
  for (int64_t i = b.first[0]; i <= b.last[0]; i++) {
    for (int64_t j = b.first[1]; j <= b.last[1]; j++) {
      const int64_t cell = row_at(v, i, j) + b.first[2];
      const char *row = (const char *)v->labels + (size_t)cell * size;
      if (label_at(v, cell) != label || (rest && memcmp(row, row + size, rest) != 0)) return false;
    }
  }
  return true;
}

// Moves a face out by one cell, if it can. Faces below RANK are the first ones of their axes.
static bool extend(const volume *v, box *b, int face, unsigned label) {
  const int axis = face % RANK;
  const int32_t beyond = face < RANK ? b->first[axis] - 1 : b->last[axis] + 1;
  box layer = *b;
  layer.first[axis] = layer.last[axis] = beyond;
  if (beyond < 0 || beyond >= v->shape[axis] || !is_filled(v, layer, label)) return false;
  (face < RANK ? b->first : b->last)[axis] = beyond;
  return true;
}

static box box_around(const volume *v, int64_t cell) {
  const int reach = v->reach[cell];
  const int64_t place[RANK] = {cell / v->shape[2] / v->shape[1], cell / v->shape[2] % v->shape[1],
                               cell % v->shape[2]};
  box b;
  for (int axis = 0; axis < RANK; axis++) {
    const int64_t last = place[axis] + reach;
    b.first[axis] = (int32_t)(place[axis] > reach ? place[axis] - reach : 0);
    b.last[axis] = (int32_t)(last < v->shape[axis] ? last : v->shape[axis] - 1);
  }
  bool is_stuck[2 * RANK] = {false};
  for (int round = 0; round < GROWTH * (reach + 1); round++)
    for (int face = 0; face < 2 * RANK; face++)
      is_stuck[face] = is_stuck[face] || !extend(v, &b, face, label_at(v, cell));
  return b;
}

static void skip_void(volume v) {
  for (int64_t cell = 0; cell < v.cells; cell++)
    if (label_at(&v, cell) == 0) v.reach[cell] = DONE;
}

static void mark_done(const volume *v, box b) {
  for (int64_t i = b.first[0]; i <= b.last[0]; i++)
    for (int64_t j = b.first[1]; j <= b.last[1]; j++)
      memset(v->reach + row_at(v, i, j) + b.first[2], DONE, (size_t)(b.last[2] - b.first[2]) + 1);
}

static void give_cells(const volume *v, box b, uint32_t number) {
  const size_t length = (size_t)(b.last[2] - b.first[2]) + 1;
  uint32_t *numbers = v->numbers + b.first[2], *first = numbers + row_at(v, b.first[0], b.first[1]);
  for (size_t k = 0; k < length; k++) first[k] = number;
  for (int64_t i = b.first[0]; i <= b.last[0]; i++)
    for (int64_t j = b.first[1]; j <= b.last[1]; j++)
      memmove(numbers + row_at(v, i, j), first, length * sizeof *first);
}

// Appends the boxes. Returns false if it would take over `most` of them.
static bool cover(const volume *v, lua_Integer most, luaL_Buffer *boxes) {
  const uint8_t *end = v->reach + v->cells;
  uint32_t count = 0;
  skip_void(*v);
  for (int reach = MOST_REACH; reach >= 0; reach--) {
    for (const uint8_t *at = v->reach; (at = memchr(at, reach, (size_t)(end - at))); at++) {
      if (count >= most || count == UINT32_MAX) return false;
      const box b = box_around(v, at - v->reach);
      mark_done(v, b);
      count++;
      luaL_addlstring(boxes, (const char *)&b, sizeof b);
    }
  }
  return true;
}

// Gives each cell the first box that holds it, and makes the boxes' indices count from 1.
static void number_boxes(const volume *v, box *boxes, uint32_t count) {
  for (uint32_t number = count; number > 0; number--) {
    box *b = &boxes[number - 1];
    give_cells(v, *b, number);
    for (int axis = 0; axis < RANK; axis++) b->first[axis]++, b->last[axis]++;
  }
}

// a:boxes([most])
int gs_array_boxes(lua_State *L) {
  gs_array *labels = gs_array_plain_self(L, "boxes");
  const gs_element element = labels->fields[0].element;
  bool is_fit = labels->rank == RANK && (element == GS_ELEMENT_U8 || element == GS_ELEMENT_U16);
  for (int axis = 0; is_fit && axis < RANK; axis++)
    is_fit = labels->shape[axis] > 0 && labels->shape[axis] < INT32_MAX;
  if (!is_fit) gs_array_fail(L, "boxes needs an array of u8 or u16 with three axes, and cells");
  int is_integer = true;
  const lua_Integer most =
      lua_isnoneornil(L, 2) ? LUA_MAXINTEGER : lua_tointegerx(L, 2, &is_integer);
  if (!is_integer) gs_array_fail(L, "boxes takes the most that may be made, as an integer");

  gs_array *reach = gs_array_push(L, GS_ELEMENT_U8, RANK, labels->shape);
  gs_array *numbers = gs_array_push(L, GS_ELEMENT_U32, RANK, labels->shape);
  const int numbers_index = lua_gettop(L);
  const volume v = {.labels = gs_array_read(L, labels),
                    .is_wide = element == GS_ELEMENT_U16,
                    .shape = labels->shape,
                    .cells = labels->cells,
                    .reach = (uint8_t *)gs_array_write(L, reach),
                    .numbers = (void *)gs_array_write(L, numbers)};
  find_cubes(&v);
  luaL_Buffer boxes;
  luaL_buffinit(L, &boxes);
  if (!cover(&v, most, &boxes)) return 0;
  const size_t bytes = luaL_bufflen(&boxes);
  const char *found = luaL_buffaddr(&boxes);
  lua_pushvalue(L, numbers_index);
  gs_array *corners =
      gs_array_push(L, GS_ELEMENT_I32, 3, (int64_t[]){(int64_t)(bytes / sizeof(box)), 2, RANK});
  box *kept = (void *)gs_array_write(L, corners);
  if (bytes > 0) memcpy(kept, found, bytes);
  number_boxes(&v, kept, (uint32_t)(bytes / sizeof(box)));
  return 2;
}

// a:neighbours(): which rows of an array of simplices share a facet.
//
// A facet is a row without one entry, and has that entry's slot: its place among all cells. Facets
// are gathered by their least vertex, and matched in a hash table that fits the cache.
#include "dsl/arrays/array_private.h"

#include <lauxlib.h>
#include <string.h>

enum { MOST_VERTICES = 4 };

typedef struct facet {
  int32_t others[MOST_VERTICES - 2]; // its vertices after the least, in rising order
  int32_t slot;                      // from 1, and negative if the order is an odd permutation
} facet;

// Sorts a row's vertices, with each one's column in the low bits, and pads them to four. Returns
// whether the permutation is odd.
static bool sort_row(const int32_t *row, int width, int64_t *keys) {
  static const int pairs[][2] = {{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}};
  bool is_odd = false;
  for (int k = 0; k < MOST_VERTICES; k++)
    keys[k] = (int64_t)(k < width ? row[k] : INT32_MAX) * MOST_VERTICES + k;
#pragma GCC unroll 5
  for (int i = 0; i < 5; i++) {
    int64_t a = keys[pairs[i][0]], b = keys[pairs[i][1]];
    keys[pairs[i][0]] = a < b ? a : b;
    keys[pairs[i][1]] = a < b ? b : a;
    is_odd ^= a > b;
  }
  return is_odd;
}

static int32_t vertex_of(int64_t key) {
  return (int32_t)((uint64_t)key / MOST_VERTICES);
}

static void *push_zeros(lua_State *L, size_t bytes) {
  return gs_array_write(L, gs_array_push(L, GS_ELEMENT_U8, 1, &(int64_t){(int64_t)bytes}));
}

// A counting sort. Afterwards, those of vertex v lie from ends[v - 1] to before ends[v].
static void gather_facets(const int32_t *cells, int32_t slots, int width, int32_t vertices,
                          int32_t *ends, facet *facets) {
  int64_t keys[MOST_VERTICES];
  for (int32_t first = 0; first < slots; first += width) {
    sort_row(cells + first, width, keys);
    ends[vertex_of(keys[0]) + 1LL] += width - 1;
    ends[vertex_of(keys[1]) + 1LL]++;
  }
  for (int64_t vertex = 1; vertex <= vertices; vertex++) ends[vertex] += ends[vertex - 1];
  for (int32_t first = 0; first < slots; first += width) {
    bool is_odd = sort_row(cells + first, width, keys);
    for (int k = 0; k < width; k++, is_odd = !is_odd) {
      int32_t slot = first + (int32_t)(keys[k] % MOST_VERTICES) + 1;
      facets[ends[vertex_of(keys[k < 1])]++] = (facet){
          {vertex_of(keys[1 + (k < 2)]), vertex_of(keys[2 + (k < 3)])}, is_odd ? -slot : slot};
    }
  }
}

// Returns a slot whose facet has no proper twin, or 0. `table` has room for 4 * count entries.
static int32_t match(const facet *facets, int32_t count, int width, int32_t *table,
                     int32_t *neighbours) {
  uint64_t size = 2;
  while (size < 2 * (uint64_t)count) size *= 2;
  memset(table, 0, size * sizeof *table);
  for (int32_t i = 0; i < count; i++) {
    const facet *own = &facets[i];
    uint64_t key = (uint64_t)own->others[0] << 32 | (uint64_t)own->others[1];
    uint64_t place = (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32 & (size - 1);
    while (table[place] &&
           memcmp(facets[table[place] - 1].others, own->others, sizeof own->others) != 0)
      place = (place + 1) & (size - 1);
    if (!table[place]) {
      table[place] = i + 1;
      continue;
    }
    int32_t slot = own->slot < 0 ? -own->slot : own->slot, twin = facets[table[place] - 1].slot;
    if (own->slot > 0) twin = -twin;
    if (twin < 0 || neighbours[twin - 1]) return slot;
    neighbours[slot - 1] = (twin - 1) / width + 1;
    neighbours[twin - 1] = (slot - 1) / width + 1;
  }
  return 0;
}

static void push_open_slots(lua_State *L, int32_t *neighbours, int32_t slots) {
  int32_t count = 0;
  for (int32_t slot = 0; slot < slots; slot++)
    if (!neighbours[slot]) neighbours[slot] = -++count;
  int32_t *open = gs_array_write(L, gs_array_push(L, GS_ELEMENT_I32, 1, &(int64_t){count}));
  for (int32_t slot = 0; slot < slots; slot++)
    if (neighbours[slot] < 0) *open++ = slot + 1;
}

int gs_array_neighbours(lua_State *L) {
  gs_array *array = gs_array_plain_self(L, "neighbours");
  if (array->rank != 2 || array->fields[0].element != GS_ELEMENT_I32 || array->shape[1] < 2 ||
      array->shape[1] > MOST_VERTICES || array->cells >= INT32_MAX)
    gs_array_fail(L, "neighbours needs an i32 array with 2 to 4 columns, and below 2^31 - 1 cells");
  const int32_t *cells = gs_array_read(L, array), slots = (int32_t)array->cells;
  int width = (int)array->shape[1];
  int32_t vertices = 0, most = 0;
  for (int32_t slot = 0; slot < slots; slot++) {
    if (cells[slot] < 1)
      gs_array_fail(L, "neighbours needs indices from 1, but row %d has %d", slot / width + 1,
                    cells[slot]);
    if (cells[slot] > vertices) vertices = cells[slot];
  }
  int32_t *ends = push_zeros(L, ((size_t)vertices + 2) * sizeof *ends);
  facet *facets = push_zeros(L, (size_t)slots * sizeof *facets);
  gather_facets(cells, slots, width, vertices, ends, facets);
  for (int32_t v = 0; v < vertices; v++)
    if (ends[v + 1] - ends[v] > most) most = ends[v + 1] - ends[v];
  int32_t *table = push_zeros(L, (4 * (size_t)most + 2) * sizeof *table);
  int32_t *neighbours = gs_array_write(L, gs_array_push(L, GS_ELEMENT_I32, 2, array->shape));
  for (int32_t v = 0; v < vertices; v++) {
    int32_t clash = match(facets + ends[v], ends[v + 1] - ends[v], width, table, neighbours);
    if (!clash) continue;
    lua_pushnil(L);
    lua_pushinteger(L, clash);
    return 2;
  }
  push_open_slots(L, neighbours, slots);
  return 2;
}

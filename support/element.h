// The types that a number can have in memory.
#ifndef GS_SUPPORT_ELEMENT_H
#define GS_SUPPORT_ELEMENT_H

#include <stdbool.h>
#include <stdint.h>

// X(ENUM, name, C type, is_float, least value, greatest value)
#define GS_ELEMENTS(X)                                                                             \
  X(U8, u8, uint8_t, false, 0, UINT8_MAX)                                                          \
  X(U16, u16, uint16_t, false, 0, UINT16_MAX)                                                      \
  X(I32, i32, int32_t, false, INT32_MIN, INT32_MAX)                                                \
  X(U32, u32, uint32_t, false, 0, UINT32_MAX)                                                      \
  X(I64, i64, int64_t, false, INT64_MIN, INT64_MAX)                                                \
  X(F32, f32, float, true, 0, 0)                                                                   \
  X(F64, f64, double, true, 0, 0)

#define GS_ELEMENT_ENUM(id, ...) GS_ELEMENT_##id,
typedef enum gs_element { GS_ELEMENTS(GS_ELEMENT_ENUM) GS_ELEMENT_COUNT } gs_element;
#undef GS_ELEMENT_ENUM

typedef struct gs_element_info {
  const char *name;
  int size;
  bool is_float;
  int64_t least, greatest; // of an integer type
} gs_element_info;

extern const gs_element_info gs_elements[GS_ELEMENT_COUNT];

// GS_ELEMENT_COUNT if there is no such type.
gs_element gs_element_named(const char *name);

#endif

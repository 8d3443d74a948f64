#include "support/number.h"

#include <math.h>
#include <string.h>

gs_number gs_number_load(gs_element element, const void *place) {
  switch (element) {
#define LOAD(id, name, type, is_float, ...)                                                        \
  case GS_ELEMENT_##id: {                                                                          \
    type value;                                                                                    \
    memcpy(&value, place, sizeof value);                                                           \
    return (is_float) ? gs_number_real((double)value) : gs_number_integer((int64_t)value);         \
  }
    GS_ELEMENTS(LOAD)
#undef LOAD
  default: return gs_number_real(NAN);
  }
}

static bool to_integer(gs_number number, const gs_element_info *info, int64_t *integer) {
  if (number.is_float) {
    if (!(number.real >= -0x1p63 && number.real < 0x1p63)) return false;
    *integer = (int64_t)number.real;
    if ((double)*integer != number.real) return false;
  } else {
    *integer = number.integer;
  }
  return *integer >= info->least && *integer <= info->greatest;
}

bool gs_number_store(gs_element element, void *place, gs_number number) {
  double real = gs_number_double(number);
  int64_t integer = 0;
  if (element == GS_ELEMENT_F32 && isinf((float)real) && !isinf(real)) return false;
  if (!gs_elements[element].is_float && !to_integer(number, &gs_elements[element], &integer))
    return false;
  switch (element) {
#define STORE(id, name, type, is_float, ...)                                                       \
  case GS_ELEMENT_##id: {                                                                          \
    type value = (is_float) ? (type)real : (type)integer;                                          \
    memcpy(place, &value, sizeof value);                                                           \
    return true;                                                                                   \
  }
    GS_ELEMENTS(STORE)
#undef STORE
  default: return false;
  }
}

// A number that is an integer or a float, and its exact passage to and from typed memory.
#ifndef GS_SUPPORT_NUMBER_H
#define GS_SUPPORT_NUMBER_H

#include "support/element.h"

typedef struct gs_number {
  bool is_float;
  union {
    int64_t integer;
    double real;
  };
} gs_number;

static inline gs_number gs_number_integer(int64_t integer) {
  return (gs_number){.integer = integer};
}

static inline gs_number gs_number_real(double real) {
  return (gs_number){.is_float = true, .real = real};
}

static inline double gs_number_double(gs_number number) {
  return number.is_float ? number.real : (double)number.integer;
}

gs_number gs_number_load(gs_element element, const void *place);
// Returns false, and stores nothing, if the number would wrap, overflow or lose a fraction.
bool gs_number_store(gs_element element, void *place, gs_number number);

#endif

#include "support/element.h"

#include <string.h>

#define INFO(id, name, type, is_float, least, greatest)                                            \
  {#name, sizeof(type), is_float, least, greatest},
const gs_element_info gs_elements[GS_ELEMENT_COUNT] = {GS_ELEMENTS(INFO)};

gs_element gs_element_named(const char *name) {
  gs_element element = 0;
  while (element < GS_ELEMENT_COUNT && strcmp(gs_elements[element].name, name) != 0) element++;
  return element;
}

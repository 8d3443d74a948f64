#include "support/arch_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int gs_cuda_arch_number(const char *arch) {
  if (strncmp(arch, "sm_", 3) != 0 || !isdigit((unsigned char)arch[3])) return 0;
  char *end;
  long number = strtol(arch + 3, &end, 10);
  if (*end == 'a' || *end == 'f') end++;
  return *end == '\0' && number < 1000 ? (int)number : 0;
}

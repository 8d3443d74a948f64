// Reads a kernel's use of resources from ptxas's log, which has a paragraph like this for each:
//   Compiling entry function 'name' for 'sm_90'
//   Function properties for name
//     16 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads
//   Used 40 registers, used 1 barriers, 16 bytes cumulative stack size, 256 bytes smem
#include "codegen/report/usage.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// What follows the heading of the kernel's properties; NULL if there is none.
static const char *find_properties(const char *log, const char *kernel) {
  static const char HEADING[] = "Function properties for ";
  size_t length = strlen(kernel);
  while ((log = strstr(log, HEADING))) {
    log += strlen(HEADING);
    if (strncmp(log, kernel, length) == 0 && log[length] == '\n') return log + length;
  }
  return NULL;
}

// ptxas leaves out some figures when they are 0.
static int number_before(const char *start, const char *end, const char *label) {
  const char *digits = memmem(start, (size_t)(end - start), label, strlen(label));
  if (!digits) return 0;
  while (digits > start && isdigit((unsigned char)digits[-1])) digits--;
  return (int)strtol(digits, NULL, 10);
}

bool gs_read_ptxas_log(const char *log, const char *kernel, gs_kernel_usage *usage) {
  const char *start = find_properties(log, kernel);
  const char *last_line = start ? strstr(start, "Used ") : NULL;
  if (!last_line) return false;
  const char *end = strchrnul(last_line, '\n');
  int frame = number_before(start, end, " bytes stack frame");
  int with_calls = number_before(start, end, " bytes cumulative stack size");
  *usage = (gs_kernel_usage){
      .registers = number_before(start, end, " registers"),
      .spill_bytes = number_before(start, end, " bytes spill stores"),
      .stack_bytes = with_calls > frame ? with_calls : frame,
      .shared_bytes = number_before(start, end, " bytes smem"),
  };
  return true;
}

#include "runtime/cuda_binary.h"

#include <stdlib.h>

void gs_cuda_binary_free(gs_cuda_binary *binary) {
  free(binary->cubin);
  free(binary->ptx);
  free(binary->log);
  *binary = (gs_cuda_binary){0};
}

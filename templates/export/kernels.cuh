namespace MODEL_gpu {

// @kernels

// Sets a reducer's cells to its identity.
__global__ void gs_fill(unsigned long long *cells, const unsigned long long *identity,
                        unsigned long long width, unsigned long long words) {
  const unsigned long long first = (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned long long i = first; i < words; i += (unsigned long long)gridDim.x * blockDim.x)
    cells[i] = identity[i % width];
}

// @size
static_assert(sizeof(gs_args) == sizeof(gs_launch) + GS_ARGUMENT_BYTES,
              "the host passes other arguments");

} // namespace MODEL_gpu

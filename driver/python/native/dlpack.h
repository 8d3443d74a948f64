// The layouts of DLPack 1, the protocol by which array libraries share memory.
#ifndef GS_DRIVER_PYTHON_DLPACK_H
#define GS_DRIVER_PYTHON_DLPACK_H

#include <stdint.h>

enum { GS_DLPACK_CUDA = 2 };

// In the order of their codes, as NumPy spells the kinds. '?' stands for those that NumPy lacks.
#define GS_DLPACK_KINDS "iuf??cb"

typedef struct gs_dlpack_tensor {
  void *data;
  int32_t device_type, device;
  int32_t rank;
  uint8_t kind, bits;
  uint16_t lanes;
  int64_t *shape;
  int64_t *strides; // in cells; NULL for C order
  uint64_t byte_offset;
} gs_dlpack_tensor;

// In a capsule named "dltensor".
typedef struct gs_dlpack_managed {
  gs_dlpack_tensor tensor;
  void *owner;
  void (*release)(struct gs_dlpack_managed *self);
} gs_dlpack_managed;

// In a capsule named "dltensor_versioned".
typedef struct gs_dlpack_versioned {
  uint32_t major, minor;
  void *owner;
  void (*release)(struct gs_dlpack_versioned *self);
  uint64_t flags;
  gs_dlpack_tensor tensor;
} gs_dlpack_versioned;

#endif

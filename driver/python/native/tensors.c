// Arrays on a GPU: the class Buffer for gpusim's, and DLPack in both directions.
#include "driver/python/native/dlpack.h"
#include "driver/python/native/native.h"

static const char PLAIN_NAME[] = "dltensor", VERSIONED_NAME[] = "dltensor_versioned";

static PyObject *raise_error(const gpusim_message *message) {
  PyObject *errors = PyImport_ImportModule("gpusim._errors");
  PyObject *type = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
  if (type) PyErr_SetString(type, message->text);
  Py_XDECREF(type);
  Py_XDECREF(errors);
  return NULL;
}

// ---- Tensors from other libraries ----

static PyObject *tuple_of(const int64_t *numbers, int count) {
  PyObject *tuple = PyTuple_New(count);
  for (int i = 0; tuple && i < count; i++) {
    PyObject *number = PyLong_FromLongLong(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, i, number) != 0) Py_CLEAR(tuple);
  }
  return tuple;
}

// The capsule stays unused, so the memory lasts for just as long as it does.
PyObject *gs_python_describe_tensor(PyObject *module, PyObject *capsule) {
  (void)module;
  const gs_dlpack_managed *managed = PyCapsule_GetPointer(capsule, PLAIN_NAME);
  if (!managed) return NULL;
  const gs_dlpack_tensor *tensor = &managed->tensor;
  int kind = tensor->kind < strlen(GS_DLPACK_KINDS) ? GS_DLPACK_KINDS[tensor->kind] : '?';
  if (kind == '?' || tensor->lanes != 1 || tensor->bits % 8 != 0)
    return PyErr_Format(PyExc_TypeError, "its type is none of NumPy's; convert it to float32");
  return Py_BuildValue(
      "KiNNN", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset, tensor->device,
      PyUnicode_FromFormat("%c%d", kind, tensor->bits / 8), tuple_of(tensor->shape, tensor->rank),
      tensor->strides ? tuple_of(tensor->strides, tensor->rank) : Py_NewRef(Py_None));
}

PyObject *gs_python_download(PyObject *module, PyObject *arguments) {
  (void)module;
  int device = 0;
  PyObject *source = NULL, *target = NULL;
  Py_ssize_t size = 0;
  if (!PyArg_ParseTuple(arguments, "iOOn", &device, &source, &target, &size)) return NULL;
  void *from = PyLong_AsVoidPtr(source), *to = PyLong_AsVoidPtr(target);
  if (PyErr_Occurred()) return NULL;
  gpusim_message message;
  PyThreadState *thread = PyEval_SaveThread();
  bool is_done = gpusim_download(device, to, from, (size_t)size, &message);
  PyEval_RestoreThread(thread);
  return is_done ? Py_NewRef(Py_None) : raise_error(&message);
}

// ---- Buffers ----

typedef struct buffer_object {
  PyObject_HEAD gpusim_buffer *buffer;
} buffer_object;

// One allocation, which a consumer may release on any thread and without the GIL.
typedef struct shared_tensor {
  gs_dlpack_managed plain;
  gs_dlpack_versioned versioned;
  gpusim_buffer *buffer;
  int64_t shape[GPUSIM_MAX_RANK], strides[GPUSIM_MAX_RANK];
} shared_tensor;

static void release_tensor(shared_tensor *shared) {
  gpusim_release_buffer(shared->buffer);
  free(shared);
}

static void release_plain(gs_dlpack_managed *managed) {
  release_tensor(managed->owner);
}

static void release_versioned(gs_dlpack_versioned *managed) {
  release_tensor(managed->owner);
}

// A consumer renames the capsule when it takes over the tensor.
static void release_unused(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, PLAIN_NAME))
    release_plain(PyCapsule_GetPointer(capsule, PLAIN_NAME));
  else if (PyCapsule_IsValid(capsule, VERSIONED_NAME))
    release_versioned(PyCapsule_GetPointer(capsule, VERSIONED_NAME));
}

static PyObject *share(PyObject *self, PyObject *arguments) {
  PyObject *shape = NULL;
  int kind = 0, size = 0, is_versioned = 0;
  if (!PyArg_ParseTuple(arguments, "O!Cip", &PyTuple_Type, &shape, &kind, &size, &is_versioned))
    return NULL;
  const char *kinds = GS_DLPACK_KINDS, *code = strchr(kinds, kind);
  int rank = (int)PyTuple_Size(shape);
  if (!code || rank > GPUSIM_MAX_RANK) return PyErr_Format(PyExc_BufferError, "no such array");
  shared_tensor *shared = calloc(1, sizeof *shared);
  if (!shared) return PyErr_NoMemory();
  for (int axis = rank - 1; axis >= 0; axis--) {
    shared->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    shared->strides[axis] =
        axis == rank - 1 ? 1 : shared->strides[axis + 1] * shared->shape[axis + 1];
  }
  shared->buffer = gpusim_retain_buffer(((buffer_object *)self)->buffer);
  gs_dlpack_tensor tensor = {.data = gpusim_buffer_address(shared->buffer),
                             .device_type = GS_DLPACK_CUDA,
                             .device = gpusim_buffer_device(shared->buffer),
                             .rank = rank,
                             .kind = (uint8_t)(code - kinds),
                             .bits = (uint8_t)(8 * size),
                             .lanes = 1,
                             .shape = shared->shape,
                             .strides = shared->strides};
  shared->plain = (gs_dlpack_managed){tensor, shared, release_plain};
  shared->versioned = (gs_dlpack_versioned){1, 0, shared, release_versioned, 0, tensor};
  PyObject *capsule = is_versioned
                          ? PyCapsule_New(&shared->versioned, VERSIONED_NAME, release_unused)
                          : PyCapsule_New(&shared->plain, PLAIN_NAME, release_unused);
  if (!capsule) release_tensor(shared);
  return capsule;
}

static PyObject *device(PyObject *self, PyObject *unused) {
  (void)unused;
  return PyLong_FromLong(gpusim_buffer_device(((buffer_object *)self)->buffer));
}

static PyObject *address(PyObject *self, PyObject *unused) {
  (void)unused;
  return PyLong_FromVoidPtr(gpusim_buffer_address(((buffer_object *)self)->buffer));
}

PyObject *gs_python_buffer(const gs_python_module *module, gpusim_buffer *buffer) {
  buffer_object *self =
      (buffer_object *)PyType_GenericAlloc((PyTypeObject *)module->buffer_type, 0);
  if (self) self->buffer = gpusim_retain_buffer(buffer);
  return (PyObject *)self;
}

static void destroy(PyObject *self) {
  gpusim_release_buffer(((buffer_object *)self)->buffer);
  PyTypeObject *type = Py_TYPE(self);
  PyObject_Free(self);
  Py_DECREF(type);
}

static const PyMethodDef METHODS[] = {{"share", share, METH_VARARGS, NULL},
                                      {"device", device, METH_NOARGS, NULL},
                                      {"address", address, METH_NOARGS, NULL},
                                      {0}};
static const PyType_Slot SLOTS[] = {
    {Py_tp_dealloc, (void *)destroy}, {Py_tp_methods, (void *)METHODS}, {0}};
const PyType_Spec gs_python_buffer_spec = {"gpusim._native.Buffer", sizeof(buffer_object), 0,
                                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                           (PyType_Slot *)SLOTS};

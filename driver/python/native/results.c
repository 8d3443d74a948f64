#include "driver/python/native/native.h"

static const size_t CELL_SIZES[] = {
    [GPUSIM_U8] = 1,  [GPUSIM_U16] = 2, [GPUSIM_I32] = 4, [GPUSIM_U32] = 4,
    [GPUSIM_I64] = 8, [GPUSIM_F32] = 4, [GPUSIM_F64] = 8};

static PyObject *make_array(const gs_python_module *module, const gpusim_node *node) {
  const gpusim_array *array = &node->array;
  PyObject *shape = PyTuple_New(array->rank);
  size_t size = CELL_SIZES[array->type];
  for (int axis = 0; shape && axis < array->rank; axis++) {
    size *= (size_t)array->shape[axis];
    PyObject *extent = PyLong_FromLongLong(array->shape[axis]);
    if (!extent || PyTuple_SetItem(shape, axis, extent) != 0) Py_CLEAR(shape);
  }
  if (!shape) return NULL;
  PyObject *cells = node->buffer ? gs_python_buffer(module, node->buffer)
                                 : PyByteArray_FromStringAndSize(array->data, (Py_ssize_t)size);
  PyObject *result = cells ? PyObject_CallFunctionObjArgs(
                                 node->buffer ? module->device_array : module->ndarray, shape,
                                 PyTuple_GetItem(module->dtypes, array->type), cells, NULL)
                           : NULL;
  Py_DECREF(shape);
  Py_XDECREF(cells);
  return result;
}

static PyObject *make_value(const gs_python_module *module, const gpusim_node *node) {
  const void *data = node->array.data;
  if (node->array.rank > 0) return make_array(module, node);
  switch (node->array.type) {
  case GPUSIM_TEXT: return PyUnicode_FromString(data);
  case GPUSIM_U8: return PyBool_FromLong(*(const bool *)data);
  case GPUSIM_I64: return PyLong_FromLongLong(*(const int64_t *)data);
  default: return PyFloat_FromDouble(*(const double *)data);
  }
}

// Moves `next` past the node and all below it.
static PyObject *make_node(const gs_python_module *module, const gpusim_node **next) {
  const gpusim_node *node = (*next)++;
  if (node->kind == GPUSIM_VALUE) return make_value(module, node);
  bool is_list = node->kind == GPUSIM_LIST;
  PyObject *whole = is_list ? PyList_New(0) : PyDict_New();
  for (size_t i = 0; whole && i < node->member_count; i++) {
    const char *name = (*next)->name;
    PyObject *member = make_node(module, next);
    if (!member ||
        (is_list ? PyList_Append(whole, member) : PyDict_SetItemString(whole, name, member)))
      Py_CLEAR(whole);
    Py_XDECREF(member);
  }
  return whole;
}

PyObject *gs_python_results(const gs_python_module *module, const gpusim_node *nodes) {
  return make_node(module, &nodes);
}

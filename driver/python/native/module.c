#include "driver/python/native/native.h"

static PyObject *import_name(const char *module_name, const char *name) {
  PyObject *module = PyImport_ImportModule(module_name);
  PyObject *value = module ? PyObject_GetAttrString(module, name) : NULL;
  Py_XDECREF(module);
  return value;
}

static PyObject *make_dtypes(void) {
  static const char *const CODES[] = {
      [GPUSIM_U8] = "u1",  [GPUSIM_U16] = "u2", [GPUSIM_I32] = "i4", [GPUSIM_U32] = "u4",
      [GPUSIM_I64] = "i8", [GPUSIM_F32] = "f4", [GPUSIM_F64] = "f8"};
  PyObject *make = import_name("numpy", "dtype");
  PyObject *dtypes = make ? PyTuple_New(GPUSIM_TEXT) : NULL;
  for (int type = 0; dtypes && type < GPUSIM_TEXT; type++) {
    PyObject *dtype = PyObject_CallFunction(make, "s", CODES[type]);
    if (!dtype || PyTuple_SetItem(dtypes, type, dtype) != 0) Py_CLEAR(dtypes);
  }
  Py_XDECREF(make);
  return dtypes;
}

static PyObject *add_type(PyObject *module, const PyType_Spec *spec) {
  PyType_Spec copy = *spec;
  PyObject *type = PyType_FromModuleAndSpec(module, &copy, NULL);
  if (type && PyModule_AddType(module, (PyTypeObject *)type) != 0) Py_CLEAR(type);
  return type;
}

static int fill_module(PyObject *module) {
  gs_python_module *state = PyModule_GetState(module);
  PyObject *session_type = add_type(module, &gs_python_session_spec);
  if (!session_type) return -1;
  Py_DECREF(session_type);
  // NOLINTBEGIN(bugprone-assignment-in-if-condition)
  // signal.getsignal only wraps this one, and takes twenty times as long.
  if (!(state->get_signal_handler = import_name("_signal", "getsignal")) ||
      !(state->default_interrupt_handler = import_name("_signal", "default_int_handler")) ||
      !(state->ndarray = import_name("numpy", "ndarray")) ||
      !(state->device_array = import_name("gpusim._device", "DeviceArray")) ||
      !(state->buffer_type = add_type(module, &gs_python_buffer_spec)) ||
      !(state->dtypes = make_dtypes()))
    return -1;
  // NOLINTEND(bugprone-assignment-in-if-condition)
  return PyModule_AddObjectRef(module, "DTYPES", state->dtypes);
}

// Python writes to these.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
static PyMethodDef functions[] = {{"describe_tensor", gs_python_describe_tensor, METH_O, NULL},
                                  {"download", gs_python_download, METH_VARARGS, NULL},
                                  {0}};
static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)fill_module}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpusim._native",
                                 .m_size = sizeof(gs_python_module), .m_methods = functions,
                                 .m_slots = slots};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(readability-identifier-naming)
  return PyModuleDef_Init(&definition);
}

// The module gpusim._native: libgpusim's calls, for the Python files beside it. _native.pyi
// describes it.
#ifndef GS_DRIVER_PYTHON_NATIVE_H
#define GS_DRIVER_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <gpusim.h>

typedef struct gs_python_module {
  PyObject *ndarray, *dtypes; // a tuple in gpusim_type's order
  PyObject *device_array, *buffer_type;
  PyObject *get_signal_handler, *default_interrupt_handler;
} gs_python_module;

// results.c

// The last run's results as dicts, lists and arrays that own their memory.
PyObject *gs_python_results(const gs_python_module *module, const gpusim_node *nodes);

// session.c

extern const PyType_Spec gs_python_session_spec;

// tensors.c

extern const PyType_Spec gs_python_buffer_spec;
// Takes a reference of its own to the buffer.
PyObject *gs_python_buffer(const gs_python_module *module, gpusim_buffer *buffer);
PyObject *gs_python_describe_tensor(PyObject *module, PyObject *capsule);
PyObject *gs_python_download(PyObject *module, PyObject *arguments);

// interrupts.c

// Python runs its signal handlers only between its own instructions. While a watch lasts, Ctrl-C
// also interrupts the session at once. Watches are for the main thread, and may nest.
typedef struct gs_python_watch {
  gpusim_session *session;
  struct gs_python_watch *outer;
} gs_python_watch;

void gs_python_start_watch(gs_python_watch *watch, gpusim_session *session);
void gs_python_end_watch(const gs_python_watch *watch);

#endif

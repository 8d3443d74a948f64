// The class Session. Its caller keeps a second thread out, except from `stop`.
#include "driver/python/native/native.h"
#include "support/clock.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

// Taking the GIL may mean waiting for another thread, so signals are looked for only this often.
static const double POLL_SECONDS = 0.05;

typedef struct session_object {
  PyObject_HEAD gpusim_session *session;
  pid_t process; // that last used it
  PyObject *on_note, *on_print, *on_progress;
  bool has_results;
  // The rest is for a call that runs without the GIL.
  bool is_busy, is_main_thread;
  PyThreadState *thread;
  double next_poll;
  PyObject *error_type, *error_value, *error_traceback; // the first that a listener raised
} session_object;

static const gs_python_module *module_of(session_object *self) {
  return PyType_GetModuleState(Py_TYPE((PyObject *)self));
}

// Messages may quote paths and a model's strings, which need not be UTF-8.
static PyObject *text_of(const char *text, size_t length) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace");
}

// ---- Listeners ----

// False, without the GIL, once a listener has failed.
static bool enter_python(session_object *self) {
  if (self->error_type || !self->thread) return false;
  PyEval_RestoreThread(self->thread);
  return true;
}

// An exception ends the call, which then raises it.
static void leave_python(session_object *self, PyObject *returned) {
  Py_XDECREF(returned);
  if (PyErr_Occurred()) {
    // Ctrl-C has interrupted it already, and a second time would cost the partial results.
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
      gpusim_stop(self->session);
    else
      gpusim_interrupt(self->session);
    PyErr_Fetch(&self->error_type, &self->error_value, &self->error_traceback);
  }
  self->thread = PyEval_SaveThread();
}

static void hear_note(void *data, const char *text) {
  session_object *self = data;
  if (enter_python(self))
    leave_python(self, PyObject_CallFunction(self->on_note, "NO", text_of(text, strlen(text)),
                                             gpusim_is_warning(text) ? Py_True : Py_False));
}

static void hear_print(void *data, const char *text, size_t length) {
  session_object *self = data;
  if (enter_python(self))
    leave_python(self, PyObject_CallFunction(self->on_print, "N", text_of(text, length)));
}

static void hear_progress(void *data, const gpusim_progress *now) {
  session_object *self = data;
  if (now && enter_python(self))
    leave_python(self,
                 PyObject_CallFunction(self->on_progress, "Ldddzdd", (long long)now->samples,
                                       now->fraction, now->samples_a_second, now->seconds_left,
                                       now->estimate_name, now->estimate, now->estimate_error));
}

// Runs the handlers that the program has given to any signal.
static void poll_signals(void *data) {
  session_object *self = data;
  if (!self->is_main_thread || gs_seconds_now() < self->next_poll || !enter_python(self)) return;
  PyErr_CheckSignals();
  leave_python(self, NULL);
  self->next_poll = gs_seconds_now() + POLL_SECONDS;
}

// ---- Calls that run a model ----

static bool is_idle(const session_object *self) {
  if (self->is_busy)
    PyErr_SetString(PyExc_RuntimeError, "this model is running, and cannot be used from within");
  return !self->is_busy;
}

// Another handler may well return, and then the run has to go on.
static bool ctrl_c_raises(const gs_python_module *module) {
  PyObject *handler = PyObject_CallFunction(module->get_signal_handler, "i", SIGINT);
  bool raises = handler == module->default_interrupt_handler;
  Py_XDECREF(handler);
  return raises;
}

typedef gpusim_status long_call(gpusim_session *session, const char *path);

static PyObject *call_unlocked(session_object *self, long_call *call, const char *path) {
  self->has_results = false;
  self->process = getpid();
  self->is_main_thread = syscall(SYS_gettid) == self->process;
  bool is_watched = self->is_main_thread && ctrl_c_raises(module_of(self));
  if (PyErr_Occurred()) return NULL;
  self->is_busy = true;
  self->next_poll = gs_seconds_now() + POLL_SECONDS;
  gpusim_cancel_stop(self->session);
  gs_python_watch watch;
  if (is_watched) gs_python_start_watch(&watch, self->session);
  self->thread = PyEval_SaveThread();
  gpusim_status status = call(self->session, path);
  PyEval_RestoreThread(self->thread);
  if (is_watched) gs_python_end_watch(&watch);
  self->thread = NULL;
  self->is_busy = false;
  self->has_results = !path;
  if (!self->error_type) return PyErr_CheckSignals() ? NULL : PyLong_FromLong(status);
  PyErr_Restore(self->error_type, self->error_value, self->error_traceback);
  self->error_type = self->error_value = self->error_traceback = NULL;
  return NULL;
}

static PyObject *call_with_path(PyObject *object, long_call *call, PyObject *given) {
  PyObject *path = NULL;
  if (!is_idle((session_object *)object) || !PyUnicode_FSConverter(given, (void *)&path))
    return NULL;
  PyObject *status = call_unlocked((session_object *)object, call, PyBytes_AsString(path));
  Py_DECREF(path);
  return status;
}

static PyObject *load(PyObject *self, PyObject *path) {
  return call_with_path(self, gpusim_load, path);
}

static PyObject *emit(PyObject *self, PyObject *path) {
  return call_with_path(self, gpusim_emit, path);
}

static PyObject *report(PyObject *self, PyObject *path) {
  return call_with_path(self, gpusim_report, path);
}

static gpusim_status run_loaded(gpusim_session *session, const char *path) {
  (void)path;
  return gpusim_run_loaded(session);
}

static PyObject *run(PyObject *object, PyObject *on_progress) {
  session_object *self = (session_object *)object;
  if (!is_idle(self)) return NULL;
  self->on_progress = on_progress;
  gpusim_on_progress(self->session, on_progress == Py_None ? NULL : hear_progress, self);
  PyObject *status = call_unlocked(self, run_loaded, NULL);
  gpusim_on_progress(self->session, NULL, NULL);
  return status;
}

static PyObject *stop(PyObject *self, PyObject *unused) {
  (void)unused;
  gpusim_stop(((session_object *)self)->session);
  Py_RETURN_NONE;
}

// ---- Settings, definitions and bindings ----

// NULL, with an exception, while it runs a model.
static gpusim_session *idle_session(PyObject *self) {
  return is_idle((session_object *)self) ? ((session_object *)self)->session : NULL;
}

// Any of these texts may be a path, whose bytes need not be UTF-8.
static PyObject *call_with_text(gpusim_status call(gpusim_session *, const char *, const char *),
                                gpusim_session *session, const char *name, PyObject *given) {
  PyObject *text = NULL;
  if (given != Py_None) {
    text = PyUnicode_AsEncodedString(given, "utf-8", "surrogateescape");
    if (!text) return NULL;
  }
  gpusim_status status = call(session, name, text ? PyBytes_AsString(text) : NULL);
  Py_XDECREF(text);
  return PyLong_FromLong(status);
}

static PyObject *set(PyObject *self, PyObject *arguments) {
  gpusim_session *session = idle_session(self);
  const char *name = NULL;
  PyObject *value = NULL;
  if (!session || !PyArg_ParseTuple(arguments, "sO", &name, &value)) return NULL;
  return call_with_text(gpusim_set_named, session, name, value);
}

static PyObject *define(PyObject *self, PyObject *arguments) {
  gpusim_session *session = idle_session(self);
  const char *name = NULL;
  PyObject *value = NULL;
  if (!session || !PyArg_ParseTuple(arguments, "sO", &name, &value)) return NULL;
  if (PyFloat_Check(value))
    return PyLong_FromLong(gpusim_set_param(session, name, PyFloat_AsDouble(value)));
  if (!PyLong_Check(value)) return call_with_text(gpusim_set_option, session, name, value);
  int64_t integer = PyLong_AsLongLong(value);
  return PyErr_Occurred() ? NULL
                          : PyLong_FromLong(gpusim_set_integer_param(session, name, integer));
}

static PyObject *bind_cells(PyObject *self, PyObject *arguments) {
  gpusim_session *session = idle_session(self);
  const char *name = NULL, *field = NULL;
  PyObject *address = NULL, *shape = NULL;
  int type = 0, device = 0, may_round = 0;
  if (!session || !PyArg_ParseTuple(arguments, "szOiO!ip", &name, &field, &address, &type,
                                    &PyTuple_Type, &shape, &device, &may_round))
    return NULL;
  gpusim_binding binding = {.array = {.data = PyLong_AsVoidPtr(address),
                                      .type = (gpusim_type)type,
                                      .rank = (int)PyTuple_Size(shape),
                                      .is_read_only = true},
                            .conversion = may_round ? GPUSIM_ROUND_FLOATS : GPUSIM_CONVERT_EXACTLY,
                            .is_constant = true,
                            .is_on_gpu = device >= 0,
                            .device = device};
  for (int axis = 0; axis < binding.array.rank && axis < GPUSIM_MAX_RANK; axis++)
    binding.array.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
  return PyErr_Occurred() ? NULL
                          : PyLong_FromLong(gpusim_bind_with(session, name, field, &binding));
}

static PyObject *unbind(PyObject *self, PyObject *arguments) {
  gpusim_session *session = idle_session(self);
  const char *name = NULL;
  if (!session || !PyArg_ParseTuple(arguments, "s", &name)) return NULL;
  return PyLong_FromLong(gpusim_bind(session, name, NULL, NULL));
}

// ---- What the last call made ----

static PyObject *error(PyObject *self, PyObject *unused) {
  (void)unused;
  const char *message = gpusim_error(((session_object *)self)->session);
  return text_of(message, strlen(message));
}

static PyObject *code(PyObject *self, PyObject *unused) {
  (void)unused;
  size_t size = 0;
  const char *bytes = gpusim_code(((session_object *)self)->session, &size);
  return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
}

static PyObject *json(PyObject *self, PyObject *unused) {
  (void)unused;
  return Py_BuildValue("z", gpusim_json(((session_object *)self)->session));
}

static PyObject *options(PyObject *self, PyObject *unused) {
  (void)unused;
  static const char *const KINDS[] = {
      [GPUSIM_CONST] = "const", [GPUSIM_PARAM] = "param", [GPUSIM_INPUT] = "input"};
  gpusim_session *session = idle_session(self);
  PyObject *list = session ? PyList_New(0) : NULL;
  gpusim_option option;
  for (size_t i = 0; list && gpusim_describe_option(session, i, &option); i++) {
    PyObject *item = Py_BuildValue(
        "NsN", text_of(option.name, strlen(option.name)), KINDS[option.kind],
        option.is_integer ? PyLong_FromLongLong(option.integer) : PyFloat_FromDouble(option.real));
    if (!item || PyList_Append(list, item) != 0) Py_CLEAR(list);
    Py_XDECREF(item);
  }
  return list;
}

static PyObject *take_results(PyObject *object, PyObject *unused) {
  (void)unused;
  session_object *self = (session_object *)object;
  const gpusim_node *nodes = self->has_results ? gpusim_result_tree(self->session) : NULL;
  self->has_results = false;
  if (!nodes) Py_RETURN_NONE;
  return gs_python_results(module_of(self), nodes);
}

// ---- The class ----

static PyObject *make(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *on_note = NULL, *on_print = NULL;
  if (!PyArg_ParseTuple(arguments, "OO", &on_note, &on_print)) return NULL;
  session_object *self = (session_object *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->on_note = Py_NewRef(on_note);
  self->on_print = Py_NewRef(on_print);
  self->process = getpid();
  self->session = gpusim_new();
  if (!self->session) {
    Py_DECREF(self);
    return PyErr_NoMemory();
  }
  gpusim_on_note(self->session, hear_note, self);
  gpusim_on_print(self->session, hear_print, self);
  gpusim_on_poll(self->session, poll_signals, self);
  return (PyObject *)self;
}

static void destroy(PyObject *object) {
  session_object *self = (session_object *)object;
  // What a forked child has inherited may hold its parent's GPU, or be half way through a run.
  if (self->process == getpid()) gpusim_free(self->session);
  Py_DECREF(self->on_note);
  Py_DECREF(self->on_print);
  PyTypeObject *type = Py_TYPE(object);
  PyObject_Free(object);
  Py_DECREF(type);
}

static const PyMethodDef METHODS[] = {{"set", set, METH_VARARGS, NULL},
                                      {"define", define, METH_VARARGS, NULL},
                                      {"bind", bind_cells, METH_VARARGS, NULL},
                                      {"unbind", unbind, METH_VARARGS, NULL},
                                      {"load", load, METH_O, NULL},
                                      {"run", run, METH_O, NULL},
                                      {"emit", emit, METH_O, NULL},
                                      {"report", report, METH_O, NULL},
                                      {"stop", stop, METH_NOARGS, NULL},
                                      {"error", error, METH_NOARGS, NULL},
                                      {"code", code, METH_NOARGS, NULL},
                                      {"json", json, METH_NOARGS, NULL},
                                      {"options", options, METH_NOARGS, NULL},
                                      {"take_results", take_results, METH_NOARGS, NULL},
                                      {0}};
static const PyType_Slot SLOTS[] = {{Py_tp_new, (void *)make},
                                    {Py_tp_dealloc, (void *)destroy},
                                    {Py_tp_methods, (void *)METHODS},
                                    {0}};
const PyType_Spec gs_python_session_spec = {"gpusim._native.Session", sizeof(session_object), 0,
                                            Py_TPFLAGS_DEFAULT, (PyType_Slot *)SLOTS};

#include "engines/cpython/api/stand_ins.h"

#include "engines/cpython/api/calls.h"

/* It lives in a class for good, so it never releases its parts. */
struct stand_in {
  void *head[PYTHON_MAX_HEAD_WORDS];
  void *function, *before, *after;
};

static void *type;

static void *call(struct stand_in *self, void *arguments, void *keywords) {
  void *state = python_apply_unseen(self->before, arguments, keywords);
  if (!state && python_api.PyErr_Occurred()) return NULL;
  void *result = python_api.PyObject_Call(self->function, arguments, keywords);
  if (state && state != python_api.none)
    result = python_call_after(result, self->after, "(OO)", state, result ?: python_api.none);
  python_api.Py_DecRef(state);
  return result;
}

static void *bind(void *self, void *instance, void *owner) {
  (void)owner;
  if (instance && instance != python_api.none) return python_api.PyMethod_New(self, instance);
  python_api.Py_IncRef(self);
  return self;
}

static void *get(struct stand_in *self, void *name) {
  return python_api.PyObject_GetAttr(self->function, name);
}

static int set(struct stand_in *self, void *name, void *value) {
  return python_api.PyObject_SetAttr(self->function, name, value);
}

static void *show(struct stand_in *self) { return python_api.PyObject_Repr(self->function); }

/* PyType_Slot and PyType_Spec, with their numbers in the stable ABI. */
static void *make_type(void) {
  enum { CALL = 50, DESCR_GET = 54, GETATTRO = 58, REPR = 66, SETATTRO = 69 };
  enum { METHOD_DESCRIPTOR = 1 << 17, HAVE_VERSION_TAG = 1 << 18 };
  static const struct slot {
    int number;
    void *function;
  } slots[] = {{CALL, call}, {DESCR_GET, bind}, {GETATTRO, get},
               {REPR, show}, {SETATTRO, set},   {0}};
  static const struct {
    const char *name;
    int basic_bytes, item_bytes;
    unsigned flags;
    const struct slot *slots;
  } spec = {"_memspy.stand_in", sizeof(struct stand_in), 0, METHOD_DESCRIPTOR | HAVE_VERSION_TAG,
            slots};
  return python_api.PyType_FromSpec(&spec);
}

void *python_stand_in(void *self, void *parts) {
  void *function, *before, *after;
  (void)self;
  if (!python_api.PyArg_ParseTuple(parts, "OOO", &function, &before, &after) ||
      (!type && !(type = make_type())))
    return NULL;
  struct stand_in *made = python_api.PyType_GenericAlloc(type, 0);
  if (!made) return NULL;
  python_api.Py_IncRef(parts);
  made->function = function;
  made->before = before;
  made->after = after;
  return made;
}

void python_stand_ins_restart(void) { type = NULL; }

#include "engines/cpython/api/stand_ins.h"

#include "engines/cpython/api/calls.h"

/* It lives in a class for good, so it never releases its parts. */
struct stand_in {
  void *head[PYTHON_MAX_HEAD_WORDS];
  python_entry *entry;
  void *function, *before, *after;
};

static void *type;

/* A new dict of the `values` that `names`, a tuple, has the names of. */
static void *dict_of(void *names, void *const *values) {
  void *dict = python_api.PyDict_New();
  for (ssize_t i = 0; dict && i < python_api.PyTuple_Size(names); i++) {
    if (python_api.PyDict_SetItem(dict, python_api.PyTuple_GetItem(names, i), values[i]) == 0)
      continue;
    python_api.Py_DecRef(dict);
    return NULL;
  }
  return dict;
}

static void *call(void *callable, void *const *arguments, size_t count, void *names) {
  const struct stand_in *self = callable;
  void *keywords = names ? dict_of(names, arguments + python_argument_count(count)) : NULL;
  if (names && !keywords) return NULL;
  void *state = python_apply_unseen(self->before, arguments, count, keywords), *result = NULL;
  if (state || !python_api.PyErr_Occurred())
    result = python_api.PyObject_VectorcallDict(self->function, arguments, count, keywords);
  if (state && state != python_api.none)
    result =
        python_call_after(result, self->after, (void *[]){state, result ?: python_api.none}, 2);
  python_api.Py_DecRef(state);
  python_api.Py_DecRef(keywords);
  return result;
}

static void *bind(void *self, void *instance, void *owner) {
  (void)owner;
  if (instance && instance != python_api.none) return python_api.PyMethod_New(self, instance);
  return python_keep(self);
}

static void *get(struct stand_in *self, void *name) {
  return python_api.PyObject_GetAttr(self->function, name);
}

static int set(struct stand_in *self, void *name, void *value) {
  return python_api.PyObject_SetAttr(self->function, name, value);
}

static void *show(struct stand_in *self) { return python_api.PyObject_Repr(self->function); }

/* PyMemberDef, PyType_Slot and PyType_Spec, with their numbers in the stable ABI. */
static void *make_type(void) {
  enum { CALL = 50, DESCR_GET = 54, GETATTRO = 58, REPR = 66, SETATTRO = 69, MEMBERS = 72 };
  enum { HAVE_VECTORCALL = 1 << 11, METHOD_DESCRIPTOR = 1 << 17, HAVE_VERSION_TAG = 1 << 18 };
  enum { SSIZE_T = 19, READ_ONLY = 1 };
  static struct {
    const char *name;
    int type;
    ssize_t offset;
    int flags;
    const char *help;
  } members[] = {{"__vectorcalloffset__", SSIZE_T, offsetof(struct stand_in, entry), READ_ONLY},
                 {0}};
  const struct slot {
    int number;
    void *value;
  } slots[] = {{CALL, python_api.PyVectorcall_Call},
               {DESCR_GET, bind},
               {GETATTRO, get},
               {REPR, show},
               {SETATTRO, set},
               {MEMBERS, members},
               {0}};
  const struct {
    const char *name;
    int basic_bytes, item_bytes;
    unsigned flags;
    const struct slot *slots;
  } spec = {"_memspy.stand_in", sizeof(struct stand_in), 0,
            HAVE_VECTORCALL | METHOD_DESCRIPTOR | HAVE_VERSION_TAG, slots};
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
  made->entry = call;
  made->function = function;
  made->before = before;
  made->after = after;
  return made;
}

void python_stand_ins_restart(void) { type = NULL; }

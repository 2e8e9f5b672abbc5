/* Finds the instances of a class in containers and in objects' attributes. It runs none of the
 * program's code, and reads copies of what another thread could change meanwhile. */
#include "engines/cpython/api/calls.h"

/* A new list, or NULL. */
static void *parts_of(const struct python_within *search, void *value, unsigned long flags) {
  if (flags & PYTHON_IS_LIST) return python_api.PyList_GetSlice(value, 0, search->max_parts);
  if (flags & PYTHON_IS_DICT) return python_api.PyDict_Values(value);
  if (!search->leaf_types) return NULL;
  void *members = python_api.PyObject_GenericGetDict(value, NULL);
  void *parts = members ? python_api.PyDict_Values(members) : NULL;
  if (!members) python_api.PyErr_Clear();
  python_api.Py_DecRef(members);
  return parts;
}

static bool find_in_parts(const struct python_within *search, void *value, unsigned long flags,
                          int depth) {
  bool is_tuple = flags & PYTHON_IS_TUPLE, succeeds = true;
  void *parts = is_tuple ? value : parts_of(search, value, flags);
  if (!parts) return !python_api.PyErr_Occurred();
  ssize_t count = (is_tuple ? python_api.PyTuple_Size : python_api.PyList_Size)(parts);
  for (ssize_t i = 0; succeeds && i < LESSER(count, search->max_parts); i++) {
    void *part = (is_tuple ? python_api.PyTuple_GetItem : python_api.PyList_GetItem)(parts, i);
    succeeds = python_find_within(search, part, depth - 1);
  }
  if (!is_tuple) python_api.Py_DecRef(parts);
  return succeeds;
}

static bool is_leaf(const struct python_within *search, const void *type) {
  for (ssize_t i = search->leaf_types ? python_api.PyTuple_Size(search->leaf_types) : 0; i--;)
    if (python_api.PyTuple_GetItem(search->leaf_types, i) == type) return true;
  return false;
}

bool python_find_within(const struct python_within *search, void *value, int depth) {
  void *type = python_api.PyObject_Type(value);
  bool succeeds = true;
  if (python_api.PyType_IsSubtype(type, search->base)) {
    succeeds = python_api.PyList_Append(search->found, value) == 0;
  } else if (depth && !is_leaf(search, type)) {
    succeeds = find_in_parts(search, value, python_api.PyType_GetFlags(type), depth);
  }
  python_api.Py_DecRef(type);
  return succeeds;
}

void *python_instances_within(void *self, void *arguments) {
  (void)self;
  struct python_within search = {.max_parts = INT32_MAX};
  void *value;
  int depth;
  if (!python_api.PyArg_ParseTuple(arguments, "OiOO", &value, &depth, &search.base,
                                   &search.leaf_types) ||
      !(search.found = python_api.Py_BuildValue("[]")))
    return NULL;
  if (python_find_within(&search, value, depth)) return search.found;
  python_api.Py_DecRef(search.found);
  return NULL;
}

/* A list of all objects must never be seen by Python code. While it exists, another thread could
 * run, and find a second reference to a tuple that it is still filling, which is an error. */
#include "engines/cpython/api/calls.h"
#include "guest/table.h"

struct search {
  void *base;
  struct table found; /* by address; it holds a reference to each */
};

static int consider(void *object, void *context) {
  struct search *search = context;
  void *type = python_api.PyObject_Type(object);
  if (python_api.PyType_IsSubtype(type, search->base) &&
      table_add(&search->found, (struct table_entry){(uintptr_t)object, 0, 1}))
    python_api.Py_IncRef(object);
  python_api.Py_DecRef(type);
  return 1;
}

/* These versions have a GIL, and nothing here lets go of it. */
static bool consider_listed(void *list_all, struct search *search) {
  void *all = python_api.PyObject_CallFunction(list_all, NULL);
  for (ssize_t i = 0; all && i < python_api.PyList_Size(all); i++)
    consider(python_api.PyList_GetItem(all, i), search);
  python_api.Py_DecRef(all);
  return all != NULL;
}

void *python_instances_of(void *self, void *arguments) {
  (void)self;
  struct search search = {0};
  void *list_all;
  if (!python_api.PyArg_ParseTuple(arguments, "OO", &search.base, &list_all)) return NULL;
  if (python_api.visit_objects) {
    python_api.visit_objects(consider, &search);
  } else if (!consider_listed(list_all, &search)) {
    return NULL;
  }
  void *instances = python_api.Py_BuildValue("[]");
  size_t cursor = 0;
  for (const struct table_entry *entry; (entry = table_next(&search.found, &cursor));) {
    if (instances && python_api.PyList_Append(instances, (void *)entry->key) != 0) {
      python_api.Py_DecRef(instances);
      instances = NULL;
    }
    python_api.Py_DecRef((void *)entry->key);
  }
  table_clear(&search.found);
  return instances;
}

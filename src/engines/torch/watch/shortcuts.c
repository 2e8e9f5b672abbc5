/* Does without Python what each generated token asks for: a call's inputs, and the labels of a
 * plain KV cache. Each gives false if it cannot, and the scripts then do the job. Call these with
 * the GIL, outside a guard. */
#include "engines/cpython/api/calls.h"
#include "engines/torch/watch/torch.h"

enum { MAX_OBJECT_WORDS = PYTHON_MAX_HEAD_WORDS + 1, CACHE_DEPTH = 6, MAX_CACHE_TENSORS = 1 << 16 };

static size_t native_word; /* in which a tensor's object has its TensorImpl; 0 until that is seen */
static void *tensor_class, *plain_class, *leaf_types, *cache_names;

/* The search ends at the word that it looks for, so it stays within the object. */
void torch_learn_object(void *const *object, const void *tensor) {
  for (size_t word = 1; !LOAD(native_word) && word <= MAX_OBJECT_WORDS; word++)
    if (object[word] == tensor) STORE(native_word, word);
}

static const void *native_of(void *list, ssize_t index) {
  return ((void **)python_api.PyList_GetItem(list, index))[LOAD(native_word)];
}

bool torch_see_inputs_quickly(void *tensors) {
  if (!LOAD(native_word)) return false;
  for (ssize_t i = 0; i < python_api.PyList_Size(tensors); i++)
    torch_see_input(native_of(tensors, i), false);
  return true;
}

/* expect_plain_caches(the class of all tensors, torch.Tensor, leaf types, the keys of a returned
 * cache). Without arguments it takes that back. */
void *torch_expect_plain_caches(void *self, void *arguments) {
  (void)self;
  void *base = NULL;
  if (!python_api.PyArg_ParseTuple(arguments, "|OOOO", &base, &plain_class, &leaf_types,
                                   &cache_names))
    return NULL;
  if (base) python_api.Py_IncRef(arguments);
  PUBLISH(tensor_class, base);
  return python_api.Py_BuildValue("");
}

static bool label_if_plain(void *tensors, ssize_t index) {
  void *type = python_api.PyObject_Type(python_api.PyList_GetItem(tensors, index));
  python_api.Py_DecRef(type); /* the tensor keeps it alive */
  uint64_t address = type == plain_class ? torch_view_of(native_of(tensors, index)).address : 0;
  return address && !torch_label(ROLE_KV_CACHE, &address, 1);
}

bool torch_label_cache_quickly(void *result) {
  struct python_within search = {ACQUIRE(tensor_class), NULL, leaf_types, MAX_CACHE_TENSORS};
  void *type = python_api.PyObject_Type(result);
  python_api.Py_DecRef(type);
  if (!search.base || !LOAD(native_word) || !(python_api.PyType_GetFlags(type) & PYTHON_IS_DICT))
    return false;
  bool is_done = (search.found = python_api.Py_BuildValue("[]"));
  for (ssize_t i = 0; is_done && i < python_api.PyTuple_Size(cache_names); i++) {
    const char *name = python_api.PyUnicode_AsUTF8(python_api.PyTuple_GetItem(cache_names, i));
    void *cache = python_api.PyDict_GetItemString(result, name);
    is_done = !cache || python_find_within(&search, cache, CACHE_DEPTH);
  }
  for (ssize_t i = 0; is_done && i < python_api.PyList_Size(search.found); i++)
    is_done = label_if_plain(search.found, i);
  python_api.Py_DecRef(search.found);
  python_api.PyErr_Clear(); /* only memory can have run out */
  return is_done;
}

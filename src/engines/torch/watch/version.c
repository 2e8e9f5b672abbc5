/* PyTorch has no function for its version, but lists it among its build options. Those are in a
 * std::map of strings, whose layout libstdc++ keeps stable. */
#include <string.h>

#include "engines/torch/watch/abi.h"
#include "engines/torch/watch/torch.h"
#include "loader/symbols.h"

struct node {
  int colour;
  const struct node *parent, *left, *right;
  const char *words[]; /* the key and then the value; a string starts with a pointer to its text */
};

struct map {
  void *comparison;
  int colour;
  const struct node *root;
};

enum { STRING_WORDS = 4, OLD_ABI_STRING_WORDS = 1 };

const char *torch_version(const struct link_map *library) {
  bool uses_libstdcxx =
      symbols_in_scope(library, "_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base");
  size_t string_words = STRING_WORDS;
  const struct map *(*build_options)(void) = symbols_in_object(library, TORCH_BUILD_OPTIONS);
  if (!build_options) {
    build_options = symbols_in_object(library, TORCH_BUILD_OPTIONS_OLD_ABI);
    string_words = OLD_ABI_STRING_WORDS;
  }
  if (!build_options || !uses_libstdcxx) return NULL;
  for (const struct node *node = build_options()->root; node;) {
    int order = strcmp("TORCH_VERSION", node->words[0]);
    if (order == 0) return node->words[string_words];
    node = order < 0 ? node->left : node->right;
  }
  return NULL;
}

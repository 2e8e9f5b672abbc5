/* Decodes a prompt of several micro-batches, and then three tokens: llama_user MODEL [copy]
 * It is a program, or with -shared a plugin. */
#if __has_include(<llama.h>) /* the linter has no such header */
#include <llama.h>
#include <stdio.h>

int generate(const char *path, bool maps);

int generate(const char *path, bool maps) {
  static llama_token tokens[96];
  llama_backend_init();
  struct llama_model_params loading = llama_model_default_params();
  loading.use_mmap = maps;
  struct llama_model *model = llama_model_load_from_file(path, loading);
  struct llama_context_params settings = llama_context_default_params();
  settings.n_ctx = 1024;
  settings.n_ubatch = 32;
  settings.n_threads = settings.n_threads_batch = 1;
  struct llama_context *context = llama_init_from_model(model, settings);
  int failed = llama_decode(context, llama_batch_get_one(tokens, 96));
  for (int i = 0; i < 3; i++) failed |= llama_decode(context, llama_batch_get_one(tokens, 1));
  printf("%a\n", llama_get_logits_ith(context, -1)[0]);
  llama_free(context);
  llama_model_free(model);
  return failed;
}

int main(int count, char **arguments) { return generate(arguments[1], count < 3); }
#endif

/* Replaces entries of the C API's table in place, so it makes no difference how a program, or the
 * binding of its language, came by the table. None of these functions throws. */
#include "engines/onnxruntime/watch/api.h"

#include <stdlib.h>
#include <string.h>

#include "engines/onnxruntime/watch/onnxruntime.h"
#include "loader/objects.h"
#include "record/threads/guard.h"

struct api_base {
  void **(*get_api)(uint32_t version);
  const char *(*get_version)(void);
};

static const void *watched; /* OrtGetApiBase of the library that the rest is for */
static void **api;
static bool reads_totals;
static struct {
  void *(*create)(void *, void *, void *, void **);
  void *(*create_from_array)(void *, void *, size_t, void *, void **);
  void *(*create_sharing)(void *, void *, void *, void *, void **);
  void *(*create_sharing_from_array)(void *, void *, size_t, void *, void *, void **);
  void *(*run)(void *, void *, void *, void *, size_t, void *, size_t, void *);
  void *(*run_with_binding)(void *, void *, void *);
  void *(*run_async)(void *, void *, void *, void *, size_t, void *, size_t, void *, void *,
                     void *);
  void (*release)(void *);
} real;

static void begin_load(void) { GUARDED(guard) ort_begin_load(guard.thread); }

static void *end_load(void *status, void *const *session) {
  GUARDED(guard) ort_end_load(guard.thread);
  if (reads_totals && !status) ort_api_read_totals(api, *session, false);
  return status;
}

static void *create(void *env, void *path, void *options, void **session) {
  begin_load();
  return end_load(real.create(env, path, options, session), session);
}

static void *create_from_array(void *env, void *model, size_t bytes, void *options,
                               void **session) {
  begin_load();
  return end_load(real.create_from_array(env, model, bytes, options, session), session);
}

static void *create_sharing(void *env, void *path, void *options, void *weights, void **session) {
  begin_load();
  return end_load(real.create_sharing(env, path, options, weights, session), session);
}

static void *create_sharing_from_array(void *env, void *model, size_t bytes, void *options,
                                       void *weights, void **session) {
  begin_load();
  return end_load(real.create_sharing_from_array(env, model, bytes, options, weights, session),
                  session);
}

static void begin_run(void) { GUARDED(guard) ort_begin_run(); }

static void *end_run(void *status, const void *session) {
  if (reads_totals && session) ort_api_read_totals(api, session, false);
  GUARDED(guard) ort_end_run(guard.thread);
  return status;
}

static void *run(void *session, void *options, void *input_names, void *inputs, size_t input_count,
                 void *output_names, size_t output_count, void *outputs) {
  begin_run();
  return end_run(real.run(session, options, input_names, inputs, input_count, output_names,
                          output_count, outputs),
                 session);
}

static void *run_with_binding(void *session, void *options, void *binding) {
  begin_run();
  return end_run(real.run_with_binding(session, options, binding), session);
}

/* The step is counted when the run is asked for. The session may be gone by the time this returns.
 */
static void *run_async(void *session, void *options, void *input_names, void *inputs,
                       size_t input_count, void *output_names, size_t output_count, void *outputs,
                       void *callback, void *context) {
  begin_run();
  end_run(NULL, session);
  return real.run_async(session, options, input_names, inputs, input_count, output_names,
                        output_count, outputs, callback, context);
}

static void release(void *session) {
  if (reads_totals && session) ort_api_read_totals(api, session, true);
  real.release(session);
}

static const struct api_base *base_of(const void *get_base) {
  return ((const struct api_base *(*)(void))get_base)();
}

/* This runs before the library's constructors. The real function only returns an address, but that
 * of a library which passes its calls on may need them. The real one has the providers' too. */
const char *ort_api_version(const struct patch_image *image, const void *get_base) {
  if (!symbols_in_object(image->object, "OrtSessionOptionsAppendExecutionProvider_CPU"))
    return NULL;
  const struct api_base *base = base_of(get_base);
  return patch_is_sealed(image, (uintptr_t)base) ? base->get_version() : NULL;
}

static bool is_loaded(const void *get_base) {
  const struct link_map *object = symbols_object_at(get_base);
  return object && symbols_in_object(object, "OrtGetApiBase") == get_base;
}

bool ort_watch_api(const struct patch_image *image, const void *get_base, bool wants_totals) {
  static const struct {
    enum ort_slot slot;
    long since_minor;
    void *hook, *real;
  } hooks[] = {
      {ORT_CREATE_SESSION, 0, create, &real.create},
      {ORT_CREATE_SESSION_FROM_ARRAY, 0, create_from_array, &real.create_from_array},
      {ORT_RUN, 0, run, &real.run},
      {ORT_RELEASE_SESSION, 0, release, &real.release},
      {ORT_RUN_WITH_BINDING, 5, run_with_binding, &real.run_with_binding},
      {ORT_CREATE_SHARING_SESSION, 8, create_sharing, &real.create_sharing},
      {ORT_CREATE_SHARING_SESSION_FROM_ARRAY, 8, create_sharing_from_array,
       &real.create_sharing_from_array},
      {ORT_RUN_ASYNC, 16, run_async, &real.run_async},
  };
  const struct api_base *base = base_of(get_base);
  const char *version = base->get_version();
  if ((watched && watched != get_base && is_loaded(watched)) || strncmp(version, "1.", 2) != 0)
    return false;
  void **table = base->get_api(1);
  if (!patch_is_sealed(image, (uintptr_t)table)) return false;
  long minor = strtol(version + 2, NULL, 10);
  watched = get_base;
  api = table;
  reads_totals = wants_totals && minor >= ORT_MINOR_WITH_TOTALS;
  for (size_t i = 0; i < COUNT_OF(hooks); i++) {
    void **slot = &table[hooks[i].slot];
    if (minor < hooks[i].since_minor || !patch_is_sealed(image, (uintptr_t)slot) ||
        !patch_is_code(image, (uintptr_t)*slot))
      continue;
    memcpy(hooks[i].real, (const void *)slot, sizeof *slot);
    *slot = hooks[i].hook;
  }
  return table[ORT_RUN] == run;
}

bool ort_api_has_totals(void) { return reads_totals; }

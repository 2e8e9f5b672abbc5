/* Runs attention.onnx three times, and prints a checksum and the arena's own statistics:
 * ort_user MODEL [LIBRARY]. With LIBRARY it opens that twice in turn, as a plugin host would. */
#if __has_include(<onnxruntime_c_api.h>) /* the linter has no such header */
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>

#define CHECK(call)                                 \
  do {                                              \
    OrtStatus *status = api->call;                  \
    if (status) puts(api->GetErrorMessage(status)); \
    if (status) exit(1);                            \
  } while (0)

enum { BATCH = 8, TOKENS = 768 };

static void work(const OrtApi *api, const char *model) {
  static int64_t ids[BATCH * TOKENS];
  const int64_t shape[] = {BATCH, TOKENS};
  OrtEnv *env = NULL;
  OrtSessionOptions *options = NULL;
  OrtSession *session = NULL;
  OrtMemoryInfo *cpu = NULL;
  OrtValue *input = NULL;
  CHECK(CreateEnv(ORT_LOGGING_LEVEL_ERROR, "test", &env));
  CHECK(CreateSessionOptions(&options));
  CHECK(SetIntraOpNumThreads(options, 1));
  CHECK(CreateSession(env, model, options, &session));
  CHECK(CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &cpu));
  CHECK(CreateTensorWithDataAsOrtValue(cpu, ids, sizeof ids, shape, 2,
                                       ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, &input));
  const char *input_name = "ids", *output_name = "y";
  const OrtValue *inputs[] = {input};
  float first = 0;
  for (int i = 0; i < 3; i++) {
    OrtValue *output = NULL;
    void *values = NULL;
    CHECK(Run(session, NULL, &input_name, inputs, 1, &output_name, 1, &output));
    CHECK(GetTensorMutableData(output, &values));
    first = *(float *)values;
    api->ReleaseValue(output);
  }
  OrtAllocator *arena = NULL;
  OrtKeyValuePairs *totals = NULL;
  CHECK(CreateAllocator(session, cpu, &arena));
  CHECK(AllocatorGetStats(arena, &totals));
  printf("%a %s %s\n", first, api->GetKeyValue(totals, "MaxInUse"),
         api->GetKeyValue(totals, "TotalAllocated"));
  api->ReleaseKeyValuePairs(totals);
  api->ReleaseAllocator(arena);
  api->ReleaseValue(input);
  api->ReleaseMemoryInfo(cpu);
  api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(env);
}

int main(int count, char **arguments) {
#ifdef LINKED
  (void)count;
  work(OrtGetApiBase()->GetApi(ORT_API_VERSION), arguments[1]);
#else
  for (int i = 0; i < 2 && count > 2; i++) {
    void *library = dlopen(arguments[2], RTLD_LAZY | RTLD_LOCAL);
    const OrtApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    work(get_base()->GetApi(ORT_API_VERSION), arguments[1]);
    dlclose(library);
  }
#endif
  return 0;
}
#endif

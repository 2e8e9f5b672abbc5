#include "cli/dry_run/confine/services.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/dry_run/confine/kept.h"
#include "cli/dry_run/confine/paths.h"

struct setting {
  const char *name, *value; /* NULL removes it */
};

static const struct setting trackers[] = {
    {"WANDB_MODE", "offline"},
    {"WANDB_ERROR_REPORTING", "false"},
    {"WANDB_SERVICE", NULL}, /* a process outside the job, which is online */
    /* Without a server, MLflow writes to the working folder, where these ids mean nothing. */
    {"MLFLOW_TRACKING_URI", NULL},
    {"MLFLOW_REGISTRY_URI", NULL},
    {"MLFLOW_RUN_ID", NULL},
    {"MLFLOW_EXPERIMENT_ID", NULL},
    {"COMET_MODE", "offline"},
    {"COMET_START_ONLINE", "0"},
    {"NEPTUNE_MODE", "offline"},
    {"CLEARML_OFFLINE_MODE", "1"},
    {"SWANLAB_MODE", "offline"},
    {"DVC_STUDIO_OFFLINE", "true"},
    {"TRACKIO_SPACE_ID", NULL},
    {"HF_HUB_DISABLE_TELEMETRY", "1"},
    {"DO_NOT_TRACK", "1"},
};

static const struct setting hubs[] = {
    {"HF_HUB_OFFLINE", "1"},
    {"HF_DATASETS_OFFLINE", "1"},
    {"HF_EVALUATE_OFFLINE", "1"},
    {"TRANSFORMERS_OFFLINE", "1"},
    /* A proxy on loopback would lead out of the machine. */
    {"http_proxy", NULL},
    {"https_proxy", NULL},
    {"all_proxy", NULL},
    {"HTTP_PROXY", NULL},
    {"HTTPS_PROXY", NULL},
    {"ALL_PROXY", NULL},
};

static void apply(const struct setting *settings, size_t count) {
  for (const struct setting *at = settings; at < settings + count; at++) {
    const char *before = getenv(at->name);
    if (!at->value) {
      unsetenv(at->name);
    } else if (!before || strcasecmp(before, "disabled") != 0) {
      setenv(at->name, at->value, 1);
    }
  }
}

/* The folder that `variable` names, or else `name` in `parent`. */
static const char *folder_of(struct arena *arena, const char *variable, const char *parent,
                             const char *name) {
  const char *value = getenv(variable), *home = getenv("HOME");
  if (!value || !*value) return parent ? arena_printf(arena, "%s%s", parent, name) : NULL;
  return *value == '~' && home ? arena_printf(arena, "%s%s", home, value + 1) : value;
}

/* Like realpath, for a folder whose last names may not exist yet. */
static const char *resolve(struct arena *arena, const char *folder) {
  char real[PATH_MAX], *above = arena_printf(arena, "%s%s", *folder == '/' ? "" : "./", folder);
  if (realpath(above, real)) return arena_printf(arena, "%s", real);
  char *slash = strrchr(above, '/');
  if (strcmp(above, "./.") == 0) return "/dev/null"; /* the working folder is gone */
  *slash = '\0';
  const char *top = *above ? resolve(arena, above) : "";
  return slash[1] ? arena_printf(arena, "%s/%s", top, slash + 1) : top;
}

static void allow_downloads(struct arena *arena) {
  const char *cache = folder_of(arena, "XDG_CACHE_HOME", getenv("HOME"), "/.cache");
  const char *hub = folder_of(arena, "HF_HOME", cache, "/huggingface");
  hub =
      folder_of(arena, "HF_HUB_CACHE", folder_of(arena, "HUGGINGFACE_HUB_CACHE", hub, "/hub"), "");
  if (hub) kept_allow(resolve(arena, hub), "@(@(models|datasets|kernels)--*|.locks|blobs)");
  const char *torch = folder_of(arena, "TORCH_HOME", cache, "/torch");
  if (torch) kept_allow(resolve(arena, arena_printf(arena, "%s/hub/checkpoints", torch)), "*");
}

void services_prepare(struct arena *arena, bool network) {
  apply(trackers, COUNT_OF(trackers));
  if (network) {
    allow_downloads(arena);
  } else {
    apply(hubs, COUNT_OF(hubs));
  }
}

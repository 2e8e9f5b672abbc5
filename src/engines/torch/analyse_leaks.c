/* What PyTorch programs keep that looks like any other leak: autograd's graphs, and three caches.
 */
#include <string.h>

#include "base/number.h"
#include "engines/torch/section.h"
#include "features/growth/analyse.h"
#include "features/lifetimes/model.h"
#include "features/lines/model.h"

enum {
  MIN_FLIGHT_RECORD_BYTES = 16 << 10,
  MAX_FLIGHT_RECORD_BYTES = 8 << 20, /* 2,000 entries take less */
  ONEDNN_CODE_BYTES = 256 << 10,     /* it maps this much for each kernel that it compiles */
  MIN_ONEDNN_BYTES = 4 << 20,        /* any model has a few kernels */
  MIN_FULL_CACHE_BYTES = 32 << 20,
};

static const char onednn_bound[] =
    "oneDNN keeps code for each input shape, in mappings that it barely touches, up to "
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY entries (1,024 by default)";

static bool is_under(const struct report_part *part, const char *text) {
  for (size_t i = 0; part->op && i < part->op->path.depth; i++)
    if (report_kind_at(part->op->path, i) != TAG_LAYER && strstr(part->op->path.names[i], text))
      return true;
  return false;
}

static bool is_in_torch(const struct report_part *part) {
  const char *library = part->op ? part->op->library : NULL;
  return is_under(part, "aten::") || growth_innermost_tag(part, TAG_AUTOGRAD) ||
         (library && (strstr(library, "libtorch") || strstr(library, "libc10")));
}

/* From the first round to the last. */
static int64_t gain_of(const struct report_history *history, const struct report_part *part) {
  struct run_phase phase = looks_phase(&history->looks, BY_STEPS);
  if (!phase.count) phase = looks_phase(&history->looks, BY_WORK);
  if (!phase.count || !report_part_is_exact(part)) return 0;
  return part->bytes[phase.looks[phase.count - 1]] - part->bytes[phase.looks[0]];
}

static bool is_collective(const struct report_part *part) {
  return is_under(part, "c10d::") && part->space && part->space->source == SOURCE_MALLOC;
}

/* PyTorch logs each collective in a small ring, which takes a short job's whole life to fill. That
 * is taken out of the history, so that it neither fails a job nor hides a leak. */
void torch_set_flight_records_aside(const struct analysis *analysis) {
  struct report_history *history = analysis->process->history;
  int64_t bytes = 0;
  for (size_t i = 0; history && i < history->part_count; i++)
    if (is_collective(&history->parts[i])) bytes += gain_of(history, &history->parts[i]);
  if (bytes < MIN_FLIGHT_RECORD_BYTES || bytes > MAX_FLIGHT_RECORD_BYTES) return;
  for (struct report_part *part = history->parts; part < history->parts + history->part_count;
       part++)
    if (is_collective(part)) memset(part->bytes, 0, sizeof part->bytes);
  report_note(analysis->arena, analysis->process, "flight_recorder",
              "Collectives have kept %s so far, as PyTorch's flight recorder does: it logs up to "
              "TORCH_FR_BUFFER_SIZE of them (2,000 by default).",
              number_bytes(bytes).text);
}

static bool is_onednn_code(const struct report_part *part) {
  if (!part->op || !part->space || part->space->source != SOURCE_MMAP) return false;
  int64_t mean_bytes = report_mean(part->op->total_bytes, part->op->allocs);
  return (is_in_torch(part) || (part->op->library && strstr(part->op->library, "dnn"))) &&
         mean_bytes >= ONEDNN_CODE_BYTES / 2 && mean_bytes <= 2 * ONEDNN_CODE_BYTES;
}

/* Its entries also hold a little of the heap, under the same operators. */
static bool is_in_onednn_cache(const struct leak_share *share, int64_t code_bytes) {
  return is_onednn_code(share->part) ||
         ((is_under(share->part, "conv") || is_under(share->part, "mkldnn")) &&
          share->gain.bytes < code_bytes / 4);
}

static void find_onednn_cache(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  struct report_leak cache = {.kind = "onednn_cache", .bound = onednn_bound}, full = {0};
  const struct report_history *history = process->history;
  int64_t code_bytes = 0;
  for (const struct report_part *at = history->parts;
       at && at < history->parts + history->part_count; at++) {
    struct leak_share share = {at, at->place, {is_onednn_code(at) ? gain_of(history, at) : 0}};
    if (share.gain.bytes <= 0) continue;
    code_bytes += share.gain.bytes;
    *ARENA_APPEND(analysis->arena, full.shares, full.share_count) = share;
  }
  if (code_bytes < MIN_ONEDNN_BYTES) return;
  for (struct report_leak *leak = process->leaks; leak < process->leaks + process->leak_count;
       leak++) {
    for (size_t i = leak->share_count; i--;)
      if (is_in_onednn_cache(&leak->shares[i], code_bytes))
        growth_move_share(analysis->arena, leak, i, &cache);
    growth_describe(analysis, leak);
    /* What was only its companion goes with it. */
    while (cache.share_count && leak->share_count && leak->shares->is_small_blocks &&
           leak->grown_bytes < code_bytes / 50)
      growth_move_share(analysis->arena, leak, 0, &cache);
  }
  growth_sort_leaks(analysis);
  growth_describe(analysis, cache.share_count ? &cache : &full);
  if (cache.share_count) {
    process->leaks[process->leak_count++] = cache;
  } else if (code_bytes >= MIN_FULL_CACHE_BYTES && process->steps) {
    report_advise(
        analysis->arena, process, "growth", "A cache grew at %s by %s, and has stopped: %s.",
        report_leak_label(analysis->arena, &full), number_bytes(code_bytes).text, onednn_bound);
  }
}

/* Whether code in a library's file made the op's blocks. */
static bool is_made_in(const struct report_process *process, const struct report_part *part,
                       const char *path) {
  for (const struct report_line *line = part->space->lines;
       line && line < part->space->lines + part->space->line_count; line++)
    for (const struct report_line_site *site = line->sites; site < line->sites + line->site_count;
         site++) {
      const char *file = process->frames[*site->frames].file;
      if (site->op == part->op && file && strstr(file, path)) return true;
    }
  return false;
}

/* A model's history grows by concatenation too, so a KV cache is known by what keeps it. */
static bool is_kv_cache(const struct report_process *process, const struct report_leak *leak) {
  static const char *const keepers[] = {"past_key_values", "kv_cache", "key_cache", "k_cache",
                                        "cache_k"};
  int64_t appended = 0;
  bool is_kept = false;
  for (const struct leak_share *at = leak->shares; at < leak->shares + leak->share_count; at++) {
    if (!is_under(at->part, "aten::cat") || !at->part->space) continue;
    appended += at->gain.bytes;
    is_kept = is_kept || is_made_in(process, at->part, "/transformers/cache_utils.py");
  }
  for (size_t i = 0; leak->kept_by && i < COUNT_OF(keepers); i++)
    is_kept |= strstr(leak->kept_by, keepers[i]) != NULL;
  return is_kept && appended > leak->grown_bytes / 4 * 3;
}

/* Whether an earlier evaluation gathered about as much of the op, and let go of it. */
static bool was_gathered_before(const struct report_leak *leak) {
  const struct report_part *part = leak->shares->part;
  const struct report_life_log *log = part->space ? part->space->life_log : NULL;
  for (size_t i = 0; log && i + 1 < log->round_count; i++) {
    const struct capture_round *round = &log->rounds[i];
    uint64_t last_born = 0;
    int64_t bytes = 0;
    LIVES_EACH(log, life) {
      if (life->op == part->op && life_round_at(log, life->born) == round) last_born = life->born;
    }
    LIVES_EACH(log, life) {
      if (life->op == part->op && life_is_alive(life, last_born) &&
          life->freed < log->rounds[log->round_count - 1].first)
        bytes += life->bytes;
    }
    if (round->is_evaluation && bytes >= leak->grown_bytes / 2) return true;
  }
  return false;
}

static bool has_many_layers(const struct report_leak *leak) {
  const char *first = NULL;
  for (const struct leak_share *at = leak->shares; at < leak->shares + leak->share_count; at++) {
    const char *layer = growth_innermost_tag(at->part, TAG_LAYER);
    if (!layer || !is_in_torch(at->part) || at->gain.bytes < leak->grown_bytes / 1000) continue;
    if (first && strcmp(layer, first) != 0) return true;
    first = layer;
  }
  return false;
}

/* A graph also has the nodes of operators outside the model, such as those of the loss. */
static void gather_graph(const struct analysis *analysis, struct report_leak *graph) {
  const struct report_process *process = analysis->process;
  for (struct report_leak *leak = process->leaks; leak < process->leaks + process->leak_count;
       leak++) {
    bool belongs = leak != graph && leak->share_count && !leak->kind && !leak->kept_by &&
                   leak->after_last_step == graph->after_last_step &&
                   is_in_torch(leak->shares->part);
    while (belongs && leak->share_count) growth_move_share(analysis->arena, leak, 0, graph);
  }
  growth_describe(analysis, graph);
  graph->kind = "graph";
}

void torch_explain_leaks(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  find_onednn_cache(analysis);
  for (struct report_leak *leak = process->leaks; leak < process->leaks + process->leak_count;
       leak++) {
    if (leak->kind || !leak->share_count) continue;
    if (is_kv_cache(process, leak)) {
      leak->kind = "kv_cache";
      leak->bound =
          "it is the KV cache, which is bounded by the batch size and the longest "
          "sequence (max_new_tokens)";
    } else if (leak->shares->part->space &&
               is_made_in(process, leak->shares->part, "/transformers/trainer_pt_utils.py") &&
               is_under(leak->shares->part, "aten::cat")) {
      leak->kind = "evaluation_outputs";
      leak->bound =
          "the Trainer gathers the outputs of its evaluation, up to the end of the data set";
    } else if (leak->after_last_step && was_gathered_before(leak)) {
      leak->kind = "evaluation_outputs";
      leak->bound = "evaluation gathers its outputs, and an earlier one let go of as much";
    } else if (has_many_layers(leak)) {
      gather_graph(analysis, leak);
      if (!leak->keeper)
        leak->remedy =
            "Many layers keep their results, as an autograd graph does: look for a loss "
            "or an output that is kept without .item() or .detach().";
    }
    if (leak->kept_by && strstr(leak->kept_by, KEEPER_GRAPH_STEP))
      leak->remedy = "That is an autograd graph: keep .item() or .detach() instead.";
  }
  growth_sort_leaks(analysis);
}

/* ONNX Runtime's part of the report. */
#include "engines/onnxruntime/section.h"

#include "base/number.h"
#include "engines/onnxruntime/model.h"
#include "report/model/engine.h"
#include "report/render/page.h"

static const struct field node_fields[] = {
    FIELD_PATH(report_ort_node, path),
    FIELD(report_ort_node, bytes, "What it held of those tensors.", .required = true),
};
static const struct field_table node_table = FIELD_TABLE(report_ort_node, NULL, NULL, node_fields);

static const struct field arena_fields[] = {
    FIELD(report_ort_arena, reserved_bytes,
          "The most that they held. The space's own figures are what was used of that.",
          .required = true),
    FIELD(report_ort_arena, pattern_bytes,
          "The largest memory pattern: one block for all tensors of a run whose shapes are known."),
    FIELD(report_ort_arena, tensor_bytes,
          "All but weights, at the highest moment of the runs without a pattern."),
    FIELD_LIST("nodes", report_ort_arena, nodes, node_count, node_table,
               "Who made the largest tensors of that moment, largest first."),
};
static const struct field_table arena_table =
    FIELD_TABLE(report_ort_arena, "arena", "ONNX Runtime's arenas on the CPU.", arena_fields);

static const struct field space_fields[] = {
    FIELD_OBJECT("arena", report_space, ort_arena, arena_table,
                 "Null except in `pool:onnxruntime`."),
};
static const struct field_table space_table = FIELD_TABLE(report_space, NULL, NULL, space_fields);

/* A node is shown if it held one part in this many. */
enum { SHOWN_NODES = 3, SHOWN_PART = 20 };

static void write_pattern(struct page *page, const struct report_ort_arena *of) {
  struct arena *arena = page->out->arena;
  page_text(page,
            "From the second run of a shape, one block of %s, the memory pattern, serves all "
            "tensors. In a first run they peaked at %s:",
            number_bytes(of->pattern_bytes).text, number_bytes(of->tensor_bytes).text);
  for (size_t i = 0; i < LESSER(of->node_count, SHOWN_NODES); i++)
    if (of->nodes[i].path.depth && (!i || of->nodes[i].bytes >= of->tensor_bytes / SHOWN_PART))
      page_line(page, "%10s  %s", number_bytes(of->nodes[i].bytes).text,
                report_path_label(arena, of->nodes[i].path));
}

static void sum_up(struct page *page, const struct report_process *process) {
  for (const struct report_space *space = process->spaces;
       space < process->spaces + process->space_count; space++)
    if (space->ort_arena && space->ort_arena->pattern_bytes > 0 && space->ort_arena->node_count)
      write_pattern(page, space->ort_arena);
}

static const struct report_section section = {
    .read = ort_read,
    .analyse = ort_analyse,
    .space_fields = &space_table,
    .process_summary = sum_up,
};

static const char *const allocators[] = {"onnxruntime::*Allocator*Alloc*", NULL};

const struct report_engine onnxruntime_engine = {
    .attached = "onnxruntime ",
    .section = &section,
    .allocators = allocators,
};

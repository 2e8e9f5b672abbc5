/* A device's bytes by asking library, the driver's readings, kernels, and memory that was seen but
 * not counted. */
#include "base/number.h"
#include "features/cuda/model.h"
#include "features/cuda/section.h"
#include "report/render/page.h"

enum { LABEL_COLUMNS = 50 };

static const char *const apart_labels[APART_KINDS] = {
    [APART_IMPORTED] = "Imported from another process or API",
    [APART_REGISTERED] = "Host memory registered with the driver",
    [APART_GRAPH] = "Allocations inside graphs",
};

static const char *describe_reading(struct arena *arena, const struct report_reading *reading) {
  const char *used = arena_printf(arena, "%s of %s used", number_bytes(reading->used_bytes).text,
                                  number_bytes(reading->total_bytes).text);
  struct number tracked = number_bytes(reading->tracked_bytes);
  if (reading->unattributed_bytes < 0)
    return arena_printf(arena, "%s, which is less than the %s tracked", used, tracked.text);
  return arena_printf(arena, "%s = %s tracked + %s unattributed", used, tracked.text,
                      number_bytes(reading->unattributed_bytes).text);
}

/* Without tags the table of ops already says the same. */
static void write_libraries(struct page *page, const struct report_space *space) {
  const struct report_device *device = space->device;
  bool has_tags = false;
  for (size_t i = 0; i < space->op_count; i++) has_tags |= space->ops[i].path.depth > 0;
  if (!has_tags || device->library_count < 2) return;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "The same bytes, by the library that asked", "at peak", "share", "own peak",
           "live");
  size_t shown = LESSER(device->library_count, page->top_rows);
  for (const struct report_device_library *at = device->libraries; at < device->libraries + shown;
       at++)
    PAGE_ROW(&table, at->name, number_bytes(at->at_peak_bytes).text,
             number_percent(report_ratio(at->at_peak_bytes, space->at_peak_bytes)).text,
             number_bytes(at->peak_bytes).text, number_bytes(at->live_bytes).text);
  if (shown < device->library_count)
    PAGE_ROW(&table, page_more(page, device->library_count - shown));
  page_write_table(&table);
}

void cuda_write_space(struct page *page, const struct report_process *process,
                      const struct report_space *space) {
  (void)process;
  if (!space->device) return;
  write_libraries(page, space);
  int64_t survived = space->device->survived_refusals;
  if (survived > 0) {
    page_gap(page);
    page_line(page, "The driver refused %s request%s; the program asked again, and carried on.",
              number_count(survived).text, survived > 1 ? "s" : "");
  }
  const struct report_reading *fullest = space->device->readings[READING_FULLEST];
  if (!fullest) return;
  page_gap(page);
  page_line(page, "Whole device: %s", describe_reading(page->out->arena, fullest));
  page_line(
      page,
      "Its fullest reading, at %s. Unattributed: contexts, code, idle pools, other processes.",
      number_time(fullest->at_ns).text);
}

void cuda_write_failure(struct page *page, const struct report_space *space) {
  const struct report_reading *reading =
      space->device ? space->device->readings[READING_AT_FAILURE] : NULL;
  if (reading) page_line(page, "The device then: %s", describe_reading(page->out->arena, reading));
}

static struct number percent(double ratio) {
  return ratio < 0 ? (struct number){"-"} : number_percent(ratio);
}

static void add_launch_row(struct page_table *table, const struct report_kernel *kernel) {
  PAGE_ROW(table, labels_fit(table->page->out->arena, kernel->label, LABEL_COLUMNS),
           number_count(kernel->launches).text, number_count(kernel->captured_launches).text,
           number_count(kernel->block_size).text, number_count(kernel->grid_size).text,
           percent(kernel->theoretical_occupancy).text);
}

static void add_record_row(struct page_table *table, const struct report_kernel *kernel) {
  PAGE_ROW(table, kernel->label, number_count(kernel->records).text,
           percent(kernel->achieved_occupancy).text, percent(kernel->efficiency).text,
           percent(kernel->bandwidth_use).text,
           kernel->flops_per_byte < 0 ? "-" : number_fixed(kernel->flops_per_byte, 2).text);
}

static void finish_table(struct page_table *table, size_t count) {
  struct page *page = table->page;
  if (count > page->top_rows) PAGE_ROW(table, page_more(page, count - page->top_rows));
  page_write_table(table);
}

static void write_kernels(struct page *page, const struct report_process *process) {
  struct page_table launched = {.page = page}, recorded = {.page = page};
  PAGE_ROW(&launched, "Launched (sizes and occupancy are means)", "launches", "captured", "block",
           "grid", "occupancy");
  PAGE_ROW(&recorded, "Measured by the program", "records", "occupancy", "efficiency", "bandwidth",
           "FLOP/byte");
  size_t launched_count = 0, recorded_count = 0;
  for (size_t i = 0; i < process->kernel_count; i++) {
    const struct report_kernel *kernel = &process->kernels[i];
    if ((kernel->launches || kernel->captured_launches) && launched_count++ < page->top_rows)
      add_launch_row(&launched, kernel);
    if (kernel->records && recorded_count++ < page->top_rows) add_record_row(&recorded, kernel);
  }
  int64_t graph_launches = process->gpu ? process->gpu->graph_launches : 0;
  if (process->kernel_count || graph_launches)
    page_heading(page, "Kernels: %s by name", number_count((int64_t)process->kernel_count).text);
  finish_table(&launched, launched_count);
  if (launched_count)
    page_line(page,
              "Occupancy is theoretical. Op times are host times: a launch only queues work.");
  if (graph_launches)
    page_line(page, "Graph launches: %s. The kernels that they replay are not counted again.",
              number_count(graph_launches).text);
  finish_table(&recorded, recorded_count);
}

void cuda_write_process(struct page *page, const struct report_process *process) {
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Kind", "blocks", "in all");
  for (size_t i = 0; process->gpu && i < APART_KINDS; i++) {
    const struct report_apart *apart = &process->gpu->apart[i];
    if (apart->blocks)
      PAGE_ROW(&table, apart_labels[i], number_count(apart->blocks).text,
               apart->bytes < 0 ? "unknown" : number_bytes(apart->bytes).text);
  }
  if (table.row_count > 1) page_heading(page, "CUDA memory that was seen, and is in no space");
  page_write_table(&table);
  write_kernels(page, process);
}

void cuda_sum_up_space(struct page *page, const struct report_process *process,
                       const struct report_space *space, bool leads) {
  if (space->kind == SPACE_DEVICE_POOL && space->inside)
    space = report_find_space(process, space->inside);
  /* An emulated device's readings only repeat the verdict, up to its capacity. */
  if (!leads || !space || !space->device || process->dry_run) return;
  const struct report_reading *failed = space->device->readings[READING_AT_FAILURE];
  const struct report_reading *reading = failed ? failed : space->device->readings[READING_FULLEST];
  if (reading)
    page_text(page, "The whole device, %s: %s.", failed ? "at the failure" : "at its fullest",
              describe_reading(page->out->arena, reading));
}

void cuda_sum_up_process(struct page *page, const struct report_process *process) {
  int64_t blocks = 0;
  for (size_t i = 0; process->gpu && i < APART_KINDS; i++)
    blocks = saturated_sum(blocks, process->gpu->apart[i].blocks);
  if (blocks)
    page_text(page, "Not counted: %s CUDA block%s, imported, registered or made inside graphs.",
              number_count(blocks).text, blocks == 1 ? "" : "s");
}

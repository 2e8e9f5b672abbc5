/* The capture's layout as it was released. A struct that no longer agrees with it fails to compile.
 * A new record or member is added here, and stays once it is no longer written. No number changes.
 */
#include "capture/chores.h"
#include "capture/site.h"
#include "engines/cpython/stacks/format.h"
#include "engines/jax/watch/format.h"
#include "engines/llama/watch/format.h"
#include "engines/onnxruntime/watch/format.h"
#include "engines/torch/cache/format.h"
#include "features/cuda/format.h"
#include "features/dry_run/format.h"
#include "features/fit/format.h"
#include "features/growth/format.h"
#include "features/job/format.h"
#include "features/keepers/format.h"
#include "features/log/format.h"
#include "features/peak_rss/format.h"
#include "features/resident/format.h"
#include "features/roles/format.h"
#include "features/stacks/format.h"
#include "features/teardown/format.h"
#include "features/weights/format.h"
#include "report/read/reader.h"

/* A record's first size, by its type. It may have grown at its end since. */
static const uint16_t first_bytes[] = {
    [RECORD_NOTE] = 12,
    [RECORD_OP] = 16,
    [RECORD_SPACE] = 448,
    [RECORD_ROW] = 72,
    [RECORD_LEDGER] = 64,
    [RECORD_CELL] = 128,
    [RECORD_TIMING] = 56,
    [RECORD_DEVICE] = 120,
    [RECORD_DEVICE_LIBRARY] = 40,
    [RECORD_GPU] = 88,
    [RECORD_KERNEL] = 128,
    [RECORD_FAILURE] = 544,
    [RECORD_STACK_SETTINGS] = 32,
    [RECORD_MODULE] = 64,
    [RECORD_STACK] = 64,
    [RECORD_WEIGHTS_FILE] = 16,
    [RECORD_RESIDENT] = 9752,
    [RECORD_HOLES] = 1376,
    [RECORD_TIMELINE] = 24,
    [RECORD_SERIES] = 2064,
    [RECORD_GROWTH] = 32,
    [RECORD_HISTORY] = 280,
    [RECORD_TENSORS] = 624,
    [RECORD_NUMBERED_OP] = 20,
    [RECORD_NUMBERED_ROW] = 128,
    [RECORD_SITE_SETTINGS] = 32,
    [RECORD_SITE_CELL] = 96,
    [RECORD_NATIVE_STACK] = 16,
    [RECORD_RESIDENT_DETAIL] = 5152,
    [RECORD_OWNER_LIST] = 96,
    [RECORD_PEAK_RSS] = 24,
    [RECORD_LAST_FALL] = 24,
    [RECORD_UNMAPPED] = 40,
    [RECORD_PYTHON] = 24,
    [RECORD_PYTHON_FILE] = 32,
    [RECORD_PYTHON_FUNCTION] = 8,
    [RECORD_PYTHON_FRAMES] = 4096,
    [RECORD_LIFE] = 24,
    [RECORD_CHILD_SIGNAL] = 24,
    [RECORD_TRACK] = 2888,
    [RECORD_LEVELS] = 384,
    [RECORD_LOOKS] = 4936,
    [RECORD_PART] = 640,
    [RECORD_ROUTE_REQUESTS] = 632,
    [RECORD_DONATION] = 384,
    [RECORD_KEEPER] = 24,
    [RECORD_GARBAGE] = 40,
    [RECORD_PHASES] = 32,
    [RECORD_ROLE_SPACE] = 23168,
    [RECORD_ROLE_CELL] = 48,
    [RECORD_CALL_LOG] = 512,
    [RECORD_SEEN_ENOUGH] = 16,
    [RECORD_BUDGET] = 256,
    [RECORD_LIFE_LOG] = 248,
    [RECORD_LIVES] = 976,
    [RECORD_LIFE_NAME] = 8,
    [RECORD_STEP_PEAKS] = 5856,
    [RECORD_LIFE_OPTION] = 8,
    [RECORD_DRY_RUN] = 80,
    [RECORD_EMULATED_DEVICE] = 104,
    [RECORD_UNKNOWN_CALL] = 8,
    [RECORD_GUESS] = 144,
    [RECORD_ORT_ARENA] = 304,
    [RECORD_GGML_BUFFER] = 6584,
};

size_t record_released_bytes(uint32_t type) {
  return type < COUNT_OF(first_bytes) ? first_bytes[type] : 0;
}

#define RELEASED(holds) _Static_assert(holds, "the capture's layout is released: move nothing")
#define TYPE(name, number) RELEASED((int)(name) == (number))
#define VALUE(name, number) RELEASED((uint64_t)(name) == (number))
#define AT(type, member, offset) RELEASED(offsetof(struct type, member) == (offset))
/* For a struct that something follows, and which therefore cannot grow. */
#define SIZE(type, bytes) RELEASED(sizeof(struct type) == (bytes))

SIZE(capture_header, 1024);
AT(capture_header, magic, 0);
AT(capture_header, version, 8);
AT(capture_header, state, 12);
AT(capture_header, used_bytes, 16);
AT(capture_header, file_bytes, 24);
AT(capture_header, pid, 32);
AT(capture_header, parent_pid, 36);
AT(capture_header, rank, 40);
AT(capture_header, file_error, 44);
AT(capture_header, start_ticks, 48);
AT(capture_header, pid_namespace, 56);
AT(capture_header, start_unix_ns, 64);
AT(capture_header, start_clock_ns, 72);
AT(capture_header, end_clock_ns, 80);
AT(capture_header, reset_clock_ns, 88);
AT(capture_header, resets, 96);
AT(capture_header, steps, 104);
AT(capture_header, origin_unix_ns, 112);
AT(capture_header, origin_pid, 120);
AT(capture_header, forked, 124);
AT(capture_header, disabled, 128);
AT(capture_header, step_source, 132);
AT(capture_header, work_end_clock_ns, 136);
AT(capture_header, losses, 192);
AT(capture_header, boot_id, 384);
AT(capture_header, host, 424);
AT(capture_header, job, 512);
AT(capture_header, command, 640);

SIZE(capture_record, 8);
AT(capture_record, type, 0);
AT(capture_record, bytes, 4);

TYPE(RECORD_NOTE, 1);
AT(capture_note, kind, 8);
AT(capture_note, text, 12);

TYPE(RECORD_OP, 2);
AT(capture_op, parent, 8);
AT(capture_op, kind, 12);
AT(capture_op, name, 16);

SIZE(capture_level, 16);
AT(capture_level, live, 0);
AT(capture_level, peak, 8);

SIZE(capture_share, 32);
AT(capture_share, value, 0);
AT(capture_share, high, 8);
AT(capture_share, low, 16);
AT(capture_share, published, 24);

SIZE(capture_counts, 24);
AT(capture_counts, allocs, 0);
AT(capture_counts, frees, 8);
AT(capture_counts, total_bytes, 16);

SIZE(capture_class, 40);
AT(capture_class, limit_bytes, 0);
AT(capture_class, slack_blocks, 8);
AT(capture_class, blocks, 16);
AT(capture_class, baseline_allocs, 32);

TYPE(RECORD_SPACE, 3);
AT(capture_space, class_count, 8);
AT(capture_space, last_failure_row, 12);
AT(capture_space, last_failure_bytes, 16);
AT(capture_space, slack_bytes, 24);
AT(capture_space, peak_bytes, 32);
AT(capture_space, peak_clock_ns, 40);
AT(capture_space, kind, 48);
AT(capture_space, inside, 52);
AT(capture_space, held_back_bytes, 56);
AT(capture_space, live_bytes, 64);
AT(capture_space, name, 128);
AT(capture_space, classes, 448);

TYPE(RECORD_ROW, 4);
AT(capture_row, space, 8);
AT(capture_row, op, 12);
AT(capture_row, flags, 16);
AT(capture_row, failures, 24);
AT(capture_row, bytes, 32);
AT(capture_row, baseline, 48);

SIZE(capture_tally, 64);
AT(capture_tally, blocks, 0);
AT(capture_tally, allocs, 32);
AT(capture_tally, live_bytes, 40);

TYPE(RECORD_LEDGER, 5);
AT(capture_ledger, space, 8);
AT(capture_ledger, bytes, 16);
AT(capture_ledger, classes, 64);

TYPE(RECORD_CELL, 6);
AT(capture_cell, row, 8);
AT(capture_cell, at_peak_bytes, 16);
AT(capture_cell, before_teardown_bytes, 24);
AT(capture_cell, seen_peak, 64);
AT(capture_cell, counts, 72);
AT(capture_cell, bytes, 96);

TYPE(RECORD_TIMING, 7);
AT(capture_timing, op, 8);
AT(capture_timing, resets, 16);
AT(capture_timing, calls, 24);
AT(capture_timing, total_ns, 32);
AT(capture_timing, min_ns, 40);
AT(capture_timing, max_ns, 48);

SIZE(capture_reading, 32);
AT(capture_reading, clock_ns, 0);
AT(capture_reading, used_bytes, 8);
AT(capture_reading, total_bytes, 16);
AT(capture_reading, tracked_bytes, 24);

TYPE(RECORD_DEVICE, 16);
AT(capture_device, space, 8);
AT(capture_device, ordinal, 12);
AT(capture_device, mapped_bytes, 16);
AT(capture_device, readings, 24);
AT(capture_device, follows_retries, 120);
AT(capture_device, survived_refusals, 124);

TYPE(RECORD_DEVICE_LIBRARY, 17);
AT(capture_device_library, space, 8);
AT(capture_device_library, op, 12);
AT(capture_device_library, live_bytes, 16);
AT(capture_device_library, peak_bytes, 24);
AT(capture_device_library, at_peak_bytes, 32);

SIZE(capture_apart_total, 24);
AT(capture_apart_total, blocks, 0);
AT(capture_apart_total, unsized_blocks, 8);
AT(capture_apart_total, bytes, 16);

TYPE(RECORD_GPU, 18);
AT(capture_gpu, graph_launches, 8);
AT(capture_gpu, apart, 16);

SIZE(capture_mean, 16);
AT(capture_mean, sum, 0);
AT(capture_mean, count, 8);

SIZE(capture_kernel_sums, 120);
AT(capture_kernel_sums, launches, 0);
AT(capture_kernel_sums, captured_launches, 8);
AT(capture_kernel_sums, records, 16);
AT(capture_kernel_sums, threads, 24);
AT(capture_kernel_sums, blocks, 32);
AT(capture_kernel_sums, figures, 40);

TYPE(RECORD_KERNEL, 19);
AT(capture_kernel, sums, 8);
AT(capture_kernel, name, 128);

SIZE(capture_holder, 16);
AT(capture_holder, row, 0);
AT(capture_holder, bytes, 8);

TYPE(RECORD_FAILURE, 20);
AT(capture_failure, space, 8);
AT(capture_failure, holder_count, 12);
AT(capture_failure, clock_ns, 16);
AT(capture_failure, live_bytes, 24);
AT(capture_failure, holders, 32);

SIZE(capture_pinner, 16);
AT(capture_pinner, row, 0);
AT(capture_pinner, bytes, 8);

SIZE(capture_file, 256);
AT(capture_file, mapped_bytes, 0);
AT(capture_file, resident_bytes, 8);
AT(capture_file, is_code, 16);
AT(capture_file, path, 24);

SIZE(capture_breakdown, 2424);
AT(capture_breakdown, clock_ns, 0);
AT(capture_breakdown, pause_ns, 8);
AT(capture_breakdown, occasion, 16);
AT(capture_breakdown, glibc_heap, 20);
AT(capture_breakdown, heap_level_bytes, 24);
AT(capture_breakdown, mmap_level_bytes, 32);
AT(capture_breakdown, rss_bytes, 40);
AT(capture_breakdown, parts, 48);
AT(capture_breakdown, thread_top_bytes, 112);
AT(capture_breakdown, pinners, 120);
AT(capture_breakdown, files, 376);

SIZE(capture_breakdowns, 4856);
AT(capture_breakdowns, count, 0);
AT(capture_breakdowns, slots, 8);

TYPE(RECORD_RESIDENT, 48);
AT(capture_resident, active_clock_ns, 8);
AT(capture_resident, measurements, 16);
AT(capture_resident, total_pause_ns, 24);
AT(capture_resident, longest_pause_ns, 32);
AT(capture_resident, now, 40);
AT(capture_resident, near_peak, 4896);

SIZE(capture_hole_scan, 336);
AT(capture_hole_scan, clock_ns, 0);
AT(capture_hole_scan, occasion, 8);
AT(capture_hole_scan, reserved_bytes, 16);
AT(capture_hole_scan, ranges, 24);
AT(capture_hole_scan, free_bytes, 32);
AT(capture_hole_scan, largest_free_bytes, 40);
AT(capture_hole_scan, holes, 48);
AT(capture_hole_scan, pinned_free_bytes, 56);
AT(capture_hole_scan, outside_bytes, 64);
AT(capture_hole_scan, request_bytes, 72);
AT(capture_hole_scan, pinners, 80);

SIZE(capture_hole_scans, 680);
AT(capture_hole_scans, count, 0);
AT(capture_hole_scans, slots, 8);

TYPE(RECORD_HOLES, 49);
AT(capture_holes, space, 8);
AT(capture_holes, now, 16);
AT(capture_holes, at_failure, 696);

TYPE(RECORD_STACK_SETTINGS, 32);
AT(capture_stack_settings, min_block_bytes, 8);
AT(capture_stack_settings, beyond_limit, 16);
AT(capture_stack_settings, abandoned, 24);

TYPE(RECORD_MODULE, 33);
AT(capture_module, file_bytes, 8);
AT(capture_module, modified_ns, 16);
AT(capture_module, build_id_bytes, 24);
AT(capture_module, build_id, 32);
AT(capture_module, path, 64);

TYPE(RECORD_STACK, 34);
AT(capture_stack, row, 8);
AT(capture_stack, frame_count, 12);
AT(capture_stack, truncated, 14);
AT(capture_stack, counts, 16);
AT(capture_stack, live_bytes, 40);
AT(capture_stack, at_peak_bytes, 48);
AT(capture_stack, seen_peak, 56);
AT(capture_stack, frames, 64);

TYPE(RECORD_WEIGHTS_FILE, 35);
AT(capture_weights_file, mapped_bytes, 8);
AT(capture_weights_file, path, 16);

SIZE(capture_cache_level, 16);
AT(capture_cache_level, tensor_bytes, 0);
AT(capture_cache_level, foreign_bytes, 8);

SIZE(capture_outsider, 16);
AT(capture_outsider, op, 0);
AT(capture_outsider, bytes, 8);

SIZE(capture_cache_failure, 568);
AT(capture_cache_failure, complete, 0);
AT(capture_cache_failure, refused, 4);
AT(capture_cache_failure, driver_free_bytes, 8);
AT(capture_cache_failure, unattributed_bytes, 16);
AT(capture_cache_failure, device_bytes, 24);
AT(capture_cache_failure, cache_bytes, 32);
AT(capture_cache_failure, level, 40);
AT(capture_cache_failure, outsiders, 56);

TYPE(RECORD_TENSORS, 80);
AT(capture_tensors, space, 8);
AT(capture_tensors, device_space, 12);
AT(capture_tensors, expandable, 16);
AT(capture_tensors, foreign_bytes, 24);
AT(capture_tensors, recoveries, 32);
AT(capture_tensors, at_peak, 40);
AT(capture_tensors, failure, 56);

TYPE(RECORD_TIMELINE, 64);
AT(capture_timeline, interval_ns, 8);
AT(capture_timeline, point_count, 16);

TYPE(RECORD_SERIES, 65);
AT(capture_series, kind, 8);
AT(capture_series, id, 12);
AT(capture_series, points, 16);

TYPE(RECORD_GROWTH, 66);
AT(capture_growth, by_steps, 8);
AT(capture_growth, stride, 16);
AT(capture_growth, complete_points, 24);

TYPE(RECORD_HISTORY, 67);
AT(capture_history, row, 8);
AT(capture_history, latest_bytes, 16);
AT(capture_history, points, 24);

TYPE(RECORD_NUMBERED_OP, 12);
AT(capture_numbered_op, id, 8);
AT(capture_numbered_op, parent, 12);
AT(capture_numbered_op, kind, 16);
AT(capture_numbered_op, name, 20);

TYPE(RECORD_NUMBERED_ROW, 13);
AT(capture_numbered_row, row, 0);
AT(capture_numbered_row, id, 120);

TYPE(RECORD_SITE_SETTINGS, 14);
AT(capture_site_settings, min_exact_bytes, 8);
AT(capture_site_settings, max_window_bytes, 16);
AT(capture_site_settings, beyond_limit, 24);

TYPE(RECORD_SITE_CELL, 15);
AT(capture_site_cell, site, 8);
AT(capture_site_cell, seen_peak, 16);
AT(capture_site_cell, at_peak_bytes, 24);
AT(capture_site_cell, live_bytes, 32);
AT(capture_site_cell, counts, 40);
AT(capture_site_cell, baseline, 64);
AT(capture_site_cell, before_teardown_bytes, 88);
AT(capture_site_cell, sample_bytes, 96);

SIZE(call_word, 8);

TYPE(RECORD_CALL_LOG, 152);
AT(capture_call_log, word_count, 8);
AT(capture_call_log, words, 16);

TYPE(RECORD_SEEN_ENOUGH, 153);
AT(capture_seen_enough, has_trained, 8);

TYPE(RECORD_LIFE, 112);
AT(capture_life, inherited_heap_bytes, 8);
AT(capture_life, exit_code, 16);

TYPE(RECORD_CHILD_SIGNAL, 113);
AT(capture_child_signal, pid, 8);
AT(capture_child_signal, signal, 12);
AT(capture_child_signal, unix_ns, 16);

SIZE(job_charge, 32);
AT(job_charge, used_bytes, 0);
AT(job_charge, anonymous_bytes, 8);
AT(job_charge, shared_bytes, 16);
AT(job_charge, cache_bytes, 24);

SIZE(job_shared_file, 128);
AT(job_shared_file, bytes, 0);
AT(job_shared_file, pid, 8);
AT(job_shared_file, path, 16);

AT(job_header, magic, 0);
AT(job_header, header_bytes, 8);
AT(job_header, member_bytes, 12);
AT(job_header, member_count, 16);
AT(job_header, first_pid, 20);
AT(job_header, host, 24);
AT(job_header, start_unix_ns, 112);
AT(job_header, read_ns, 120);
AT(job_header, finished, 128);
AT(job_header, forgotten_members, 136);
AT(job_header, readings, 144);
AT(job_header, exact_readings, 152);
AT(job_header, cpu_ns, 160);
AT(job_header, pss_bytes, 168);
AT(job_header, peak_pss_bytes, 176);
AT(job_header, peak_ns, 184);
AT(job_header, peak_estimated, 192);
AT(job_header, cgroup_version, 200);
AT(job_header, limit_bytes, 208);
AT(job_header, other_processes, 216);
AT(job_header, oom_kills, 224);
AT(job_header, kill_ns, 232);
AT(job_header, at_start, 240);
AT(job_header, now, 272);
AT(job_header, at_kill, 304);
AT(job_header, fullest, 336);
AT(job_header, shared_files_bytes, 368);
AT(job_header, shared_files, 376);
AT(job_header, interval_ns, 888);
AT(job_header, point_count, 896);
AT(job_header, pss_points, 904);
AT(job_header, held_points, 2952);

AT(job_member, pid, 0);
AT(job_member, parent_pid, 4);
AT(job_member, wait_status, 8);
AT(job_member, flags, 12);
AT(job_member, first_ns, 16);
AT(job_member, last_ns, 24);
AT(job_member, ended_ns, 32);
AT(job_member, rss_bytes, 40);
AT(job_member, pss_bytes, 48);
AT(job_member, private_bytes, 56);
AT(job_member, peak_rss_bytes, 64);
AT(job_member, peak_pss_bytes, 72);
AT(job_member, peak_private_bytes, 80);
AT(job_member, pss_at_peak_bytes, 88);
AT(job_member, pss_at_kill_bytes, 96);
AT(job_member, inherited_bytes, 104);
AT(job_member, copied_bytes, 112);
AT(job_member, command, 120);

TYPE(RECORD_KEEPER, 128);
AT(capture_keeper, site, 8);
AT(capture_keeper, kind, 16);
AT(capture_keeper, chain, 24);

SIZE(garbage_count, 32);
AT(garbage_count, bytes, 0);
AT(garbage_count, level_bytes, 8);
AT(garbage_count, site, 16);
AT(garbage_count, space, 24);
AT(garbage_count, collector_is_off, 28);

TYPE(RECORD_GARBAGE, 129);
AT(capture_garbage, count, 8);
AT(capture_garbage, cycle, 40);

SIZE(work, 56);
AT(work, on, 0);

SIZE(capture_point, 64);
AT(capture_point, serial, 0);
AT(capture_point, stalled_ms, 4);
AT(capture_point, began, 8);

TYPE(RECORD_TRACK, 120);
AT(capture_track, kind, 8);
AT(capture_track, end, 16);
AT(capture_track, points, 72);

TYPE(RECORD_LEVELS, 121);
AT(capture_levels, track, 8);
AT(capture_levels, kind, 12);
AT(capture_levels, subject, 16);
AT(capture_levels, before_bytes, 24);
AT(capture_levels, bytes, 32);

TYPE(RECORD_LOOKS, 122);
AT(capture_looks, points, 8);

TYPE(RECORD_PART, 123);
AT(capture_part_levels, kind, 8);
AT(capture_part_levels, subject, 16);
AT(capture_part_levels, bytes, 24);
TYPE(RECORD_ROUTE_REQUESTS, 127);
AT(capture_route_requests, op, 8);
AT(capture_route_requests, requests, 16);
TYPE(RECORD_DONATION, 216);
AT(capture_donation, bytes, 8);
AT(capture_donation, function, 16);
AT(capture_donation, arguments, 128);
AT(capture_donation, option, 256);

TYPE(RECORD_BUDGET, 248);
AT(capture_budget, share_ppm, 8);
AT(capture_budget, refused, 12);
AT(capture_budget, passes, 16);
AT(capture_budget, unnamed_passes, 24);
AT(capture_budget, spent_ns, 32);
VALUE(CHORE_OPERATORS, 0);
VALUE(CHORE_STACKS, 1);
VALUE(CHORE_SAMPLES, 2);
VALUE(CHORE_INFERRED_LINES, 3);
VALUE(CHORE_ROLES, 4);
VALUE(CHORE_INPUTS, 5);
VALUE(CHORE_RSS, 6);
VALUE(CHORE_RESIDENT, 7);
VALUE(CHORE_HOLES, 8);
VALUE(CHORE_TIMELINE, 9);
VALUE(CHORE_LEAKS, 10);
VALUE(CHORE_KEEPERS, 11);
VALUE(CHORE_GARBAGE, 12);
VALUE(CHORE_DEVICES, 13);
VALUE(CHORE_VARIABLES, 14);

TYPE(RECORD_PEAK_RSS, 62);
AT(capture_peak_rss, bytes, 8);
AT(capture_peak_rss, is_final, 16);

TYPE(RECORD_PYTHON, 104);
AT(capture_python, shortened, 8);
AT(capture_python, dropped, 16);

TYPE(RECORD_PYTHON_FILE, 105);
AT(capture_python_file, file_bytes, 8);
AT(capture_python_file, modified_ns, 16);
AT(capture_python_file, origin, 24);
AT(capture_python_file, package_at, 28);
AT(capture_python_file, path, 32);

TYPE(RECORD_PYTHON_FUNCTION, 106);
AT(capture_python_function, name, 8);

SIZE(capture_python_frame, 16);
AT(capture_python_frame, caller, 0);
AT(capture_python_frame, line, 4);
AT(capture_python_frame, file, 8);
AT(capture_python_frame, function, 10);
AT(capture_python_frame, flags, 12);

TYPE(RECORD_PYTHON_FRAMES, 107);
AT(capture_python_frames, count, 8);
AT(capture_python_frames, frames, 16);

SIZE(capture_owner, 32);
AT(capture_owner, site, 0);
AT(capture_owner, kind, 8);
AT(capture_owner, count, 12);
AT(capture_owner, size_bytes, 16);
AT(capture_owner, resident_bytes, 24);

SIZE(capture_detail, 896);
AT(capture_detail, written_file_bytes, 0);
AT(capture_detail, shared_memory_bytes, 8);
AT(capture_detail, pss_bytes, 16);
AT(capture_detail, private_bytes, 24);
AT(capture_detail, written_bytes, 32);
AT(capture_detail, owners, 128);

SIZE(capture_absent, 776);
AT(capture_absent, level_bytes, 0);
AT(capture_absent, owners, 8);

TYPE(RECORD_RESIDENT_DETAIL, 50);
AT(capture_resident_detail, now, 8);
AT(capture_resident_detail, near_peak, 1800);
AT(capture_resident_detail, absent_count, 3592);
AT(capture_resident_detail, absent, 3600);

TYPE(RECORD_OWNER_LIST, 51);
AT(capture_owner_list, list, 8);
AT(capture_owner_list, count, 12);
AT(capture_owner_list, serial, 16);
AT(capture_owner_list, unlisted_bytes, 24);
AT(capture_owner_list, file_sites, 32);
AT(capture_owner_list, owners, 96);
AT(capture_detail, stack_bytes, 96);
AT(capture_detail, thread_arena_bytes, 104);
VALUE(LIST_NEAR_PEAK, 0);
VALUE(LIST_ABSENT, 1);
VALUE(OWNED_LIVE, 16);

TYPE(RECORD_PHASES, 136);
AT(capture_phases, phase, 8);
AT(capture_phases, builds_graph, 12);
AT(capture_phases, backward_passes, 16);
AT(capture_phases, has_optimizer, 24);
AT(capture_phases, has_cache, 28);

SIZE(capture_role_point, 88);
AT(capture_role_point, level_bytes, 0);
AT(capture_role_point, moment, 8);
AT(capture_role_point, phase, 16);
AT(capture_role_point, steps, 20);
AT(capture_role_point, bytes, 24);

TYPE(RECORD_ROLE_SPACE, 137);
AT(capture_role_space, space, 8);
AT(capture_role_space, point_count, 12);
AT(capture_role_space, interval_ns, 16);
AT(capture_role_space, peak, 24);
AT(capture_role_space, peak_backward_passes, 112);
AT(capture_role_space, peak_had_graph, 120);
AT(capture_role_space, peak_graph_was_dropped, 124);
AT(capture_role_space, labelled_peak_bytes, 128);
AT(capture_role_space, mapped_bytes, 136);
AT(capture_role_space, phases, 200);
AT(capture_role_space, points, 640);
AT(capture_role_space, evaluation, 23168);
AT(capture_role_space, backward_after_peak, 23256);

TYPE(RECORD_ROLE_CELL, 138);
AT(capture_role_cell, row, 8);
AT(capture_role_cell, role, 12);
AT(capture_role_cell, age_is_guessed, 14);
AT(capture_role_cell, forward_layer, 16);
AT(capture_role_cell, seen_peak, 24);
AT(capture_role_cell, at_peak_bytes, 32);
AT(capture_role_cell, live_bytes, 40);

TYPE(RECORD_NATIVE_STACK, 36);
AT(capture_native_stack, id, 8);
AT(capture_native_stack, frame_count, 12);
AT(capture_native_stack, truncated, 14);
AT(capture_native_stack, frames, 16);

TYPE(RECORD_LAST_FALL, 63);
AT(capture_last_fall, space, 8);
AT(capture_last_fall, bytes, 16);

TYPE(RECORD_UNMAPPED, 81);
AT(capture_unmapped, space, 8);
AT(capture_unmapped, at_peak_bytes, 16);
AT(capture_unmapped, now_bytes, 24);
AT(capture_unmapped, at_failure_bytes, 32);

/* The numbers that records hold. */

VALUE(CAPTURE_RUNNING, 0);
VALUE(CAPTURE_EXITED, 1);
VALUE(CAPTURE_REPLACED, 2);

VALUE(LOSS_REENTERED, 0);
VALUE(LOSS_NO_MEMORY, 1);
VALUE(LOSS_UNKNOWN_FREE, 2);
VALUE(LOSS_MISSED_FREE, 3);
VALUE(LOSS_NAME_CUT, 4);
VALUE(LOSS_NAME_MISSING, 5);
VALUE(LOSS_TOO_DEEP, 6);
VALUE(LOSS_TOO_MANY_OPS, 7);
VALUE(LOSS_EXTRA_POP, 8);
VALUE(LOSS_OPEN_TAG, 9);
VALUE(LOSS_UNKNOWN_TAG, 10);
VALUE(LOSS_UNWATCHED_PROGRAM, 11);

VALUE(NOTE_WARNING, 0);
VALUE(NOTE_ATTACHED, 1);

VALUE(OP_UNSTATED_TAG, 0);
VALUE(OP_LIBRARY, 1);
VALUE(OP_STATED_TAG, 2);

VALUE(ROW_STARTUP, 1);
VALUE(ROW_AFTER_FIRST_STEP, 2);

VALUE(TAG_USER, 0);
VALUE(TAG_LAYER, 1);
VALUE(TAG_OPERATOR, 2);
VALUE(TAG_HELPER, 3);
VALUE(TAG_AUTOGRAD, 4);
VALUE(TAG_ROUTE, 5);
VALUE(TAG_COMPILER, 6);
VALUE(STEP_OF_MODEL, 0);
VALUE(STEP_OF_REQUEST, 1);
VALUE(STEP_OF_PROGRAM, 2);

VALUE(SPACE_UNSTATED, 0);
VALUE(SPACE_HOST, 1);
VALUE(SPACE_DEVICE, 2);
VALUE(SPACE_POOL, 3);
VALUE(SPACE_DEVICE_POOL, 4);
VALUE(SPACE_SAMPLED, 5);

VALUE(SITE_ROW_BITS, 18);
VALUE(SITE_PYTHON_BITS, 24);
VALUE(SITE_NATIVE_BITS, 16);

VALUE(READING_LATEST, 0);
VALUE(READING_FULLEST, 1);
VALUE(READING_AT_FAILURE, 2);

VALUE(APART_IMPORTED, 0);
VALUE(APART_REGISTERED, 1);
VALUE(APART_GRAPH, 2);

VALUE(FIGURE_THEORETICAL_OCCUPANCY, 0);
VALUE(FIGURE_ACHIEVED_OCCUPANCY, 1);
VALUE(FIGURE_EFFICIENCY, 2);
VALUE(FIGURE_BANDWIDTH_USE, 3);
VALUE(FIGURE_FLOPS_PER_BYTE, 4);

VALUE(WORD_CALL, 0);
VALUE(WORD_STEP, 1);
VALUE(WORD_LEVEL, 2);
VALUE(WORD_ROLE, 3);
VALUE(WORD_FULL, 4);

VALUE(SERIES_SPACE, 0);
VALUE(SERIES_ROW, 1);
VALUE(SERIES_RSS, 2);

VALUE(MEMBER_FORKED, 1);
VALUE(MEMBER_NEAR_KILL, 2);

VALUE(KEEPER_UNKNOWN, 0);
VALUE(KEEPER_VARIABLE, 1);
VALUE(KEEPER_UNNAMED, 2);
VALUE(KEEPER_GARBAGE, 3);
VALUE(KEEPER_NATIVE, 4);
VALUE(KEEPER_UNREACHED, 5);

VALUE(TRACK_STEPS, 0);
VALUE(TRACK_TAIL, 1);

VALUE(WORK_STEPS, 0);
VALUE(WORK_BATCHES, 1);
VALUE(WORK_CALLS, 2);
VALUE(WORK_ALLOCATED, 3);
VALUE(WORK_CLIMB, 4);
VALUE(WORK_CPU_NS, 5);
VALUE(WORK_WALL_NS, 6);

VALUE(LEVELS_FLOOR, 0);
VALUE(LEVELS_CEILING, 1);
VALUE(LEVELS_ROW, 2);
VALUE(LEVELS_SITE, 3);

VALUE(HELD_BY_SITE, 0);
VALUE(HELD_BY_ROW, 1);
VALUE(HELD_BY_SPACE, 2);
VALUE(HELD_RESIDENT, 3);
VALUE(HELD_IN_THREADS, 4);
VALUE(HELD_IN_FILES, 5);

VALUE(PYTHON_USER, 0);
VALUE(PYTHON_STANDARD, 1);
VALUE(PYTHON_PACKAGE, 2);
VALUE(PYTHON_GENERATED, 3);
VALUE(PYTHON_MEMSPY, 4);
VALUE(PYTHON_ORIGINS, 5);

VALUE(PYTHON_FRAME_IMPORTS, 1);
VALUE(PYTHON_FRAME_AFTER_GAP, 2);
VALUE(PYTHON_FRAME_IMPORTED, 4);

VALUE(OCCASION_RUNNING, 0);
VALUE(OCCASION_REQUEST, 1);
VALUE(OCCASION_EXIT, 2);

VALUE(PART_LIVE, 0);
VALUE(PART_ROUNDING, 1);
VALUE(PART_STRANDED, 2);
VALUE(PART_RETAINED, 3);
VALUE(PART_MMAP, 4);
VALUE(PART_FILE, 5);
VALUE(PART_STATIC, 6);
VALUE(PART_MEMSPY, 7);

VALUE(OWNED_BLOCKS, 0);
VALUE(OWNED_MAPPINGS, 1);
VALUE(OWNED_SHARED, 2);
VALUE(OWNED_WRITTEN, 3);
VALUE(OWNED_FILE, 4);

VALUE(ROLE_OTHER, 0);
VALUE(ROLE_WEIGHTS, 1);
VALUE(ROLE_GRADIENTS, 2);
VALUE(ROLE_OPTIMIZER_STATE, 3);
VALUE(ROLE_ACTIVATIONS, 4);
VALUE(ROLE_KV_CACHE, 5);
VALUE(ROLE_TEMPORARIES, 6);
VALUE(ROLE_IMPORTS, 7);

VALUE(PHASE_OTHER, 0);
VALUE(PHASE_STARTUP, 1);
VALUE(PHASE_FORWARD, 2);
VALUE(PHASE_BACKWARD, 3);
VALUE(PHASE_OPTIMIZER, 4);

VALUE(FRAME_OFFSET_BITS, 48);
VALUE(FRAME_NO_MODULE, 65535);

VALUE(SITE_SAMPLED, (uint64_t)1 << 62);
VALUE(SITE_INFERRED, (uint64_t)1 << 61);
VALUE(SITE_IMPORT, (uint64_t)1 << 60);
VALUE(SITE_FOR_POOL, (uint64_t)1 << 59);

TYPE(RECORD_LIFE_LOG, 176);
AT(capture_life_log, space, 8);
AT(capture_life_log, clock, 16);
AT(capture_life_log, peak_bytes, 24);
AT(capture_life_log, peak_moment, 32);
AT(capture_life_log, dropped_bytes, 40);
AT(capture_life_log, rounds, 48);
AT(capture_life_log, step_ends, 248);
SIZE(capture_round, 40);
AT(capture_round, first, 0);
AT(capture_round, last, 8);
AT(capture_round, watched_from, 16);
AT(capture_round, high_bytes, 24);
AT(capture_round, step, 32);
AT(capture_round, is_evaluation, 36);

TYPE(RECORD_LIVES, 177);
AT(capture_lives, space, 8);
AT(capture_lives, lives, 16);
SIZE(capture_lifetime, 120);
AT(capture_lifetime, born, 0);
AT(capture_lifetime, freed, 8);
AT(capture_lifetime, used, 16);
AT(capture_lifetime, needed, 24);
AT(capture_lifetime, read, 32);
AT(capture_lifetime, site, 40);
AT(capture_lifetime, bytes, 48);
AT(capture_lifetime, level_bytes, 56);
AT(capture_lifetime, shape, 64);
AT(capture_lifetime, dtype, 88);
AT(capture_lifetime, name, 90);
AT(capture_lifetime, role, 92);
AT(capture_lifetime, phase, 93);
AT(capture_lifetime, freed_phase, 94);
AT(capture_lifetime, flags, 95);
AT(capture_lifetime, viewed_kib, 96);
AT(capture_lifetime, variable, 100);
AT(capture_lifetime, forward_layer, 102);
AT(capture_lifetime, sources, 104);
SIZE(life_shape, 24);
AT(life_shape, rank, 0);
AT(life_shape, sizes, 4);

TYPE(RECORD_LIFE_NAME, 178);
AT(capture_life_name, text, 8);

TYPE(RECORD_STEP_PEAKS, 179);
AT(capture_step_peaks, space, 8);
AT(capture_step_peaks, count, 16);
AT(capture_step_peaks, open, 24);
AT(capture_step_peaks, highest, 112);
AT(capture_step_peaks, last_bytes, 200);
AT(capture_step_peaks, risen_bytes, 208);
AT(capture_step_peaks, before_highest_bytes, 216);
AT(capture_step_peaks, samples, 224);
SIZE(step_sample, 88);
AT(step_sample, high_bytes, 0);
AT(step_sample, step, 8);
AT(step_sample, inputs, 16);

TYPE(RECORD_LIFE_OPTION, 180);

VALUE(LIFE_REFUSED, 1);
VALUE(LIFE_UNTRAINED, 2);
VALUE(LIFE_PASS_UNTRAINED, 4);
VALUE(LIFE_STRAY, 8);
VALUE(LIFE_READ_ELSEWHERE, 16);
VALUE(LIFE_IS_VARIABLE, 32);
VALUE(LIFE_KEPT_WHOLE, 64);
VALUE(LIFE_HANDED_ON, 128);

TYPE(RECORD_DRY_RUN, 200);
AT(capture_dry_run, gpu, 8);
AT(capture_dry_run, capacity_bytes, 40);
AT(capture_dry_run, asked_ranks, 48);
AT(capture_dry_run, joined_ranks, 52);
AT(capture_dry_run, gaps, 56);
AT(capture_dry_run, was_ended, 60);
AT(capture_dry_run, was_rising, 64);
AT(capture_dry_run, has_trained, 68);
AT(capture_dry_run, has_sizing_guess, 72);

TYPE(RECORD_EMULATED_DEVICE, 201);
AT(capture_emulated_device, index, 8);
AT(capture_emulated_device, ordinal, 12);
AT(capture_emulated_device, used_bytes, 16);
AT(capture_emulated_device, doubt_bytes, 24);
AT(capture_emulated_device, sure_bytes, 32);
AT(capture_emulated_device, allowance_bytes, 40);

TYPE(RECORD_UNKNOWN_CALL, 202);
AT(capture_unknown_call, name, 8);

TYPE(RECORD_GUESS, 203);
AT(capture_guess, line, 8);
AT(capture_guess, decides_size, 12);
AT(capture_guess, what, 16);
AT(capture_guess, file, 144);

VALUE(ALLOWANCE_CONTEXT, 0);
VALUE(ALLOWANCE_NCCL, 1);
VALUE(ALLOWANCE_CUDNN, 2);
VALUE(GAP_MANAGED, 0);
VALUE(GAP_POOLS, 1);
VALUE(GAP_GRAPHS, 2);

TYPE(RECORD_ORT_ARENA, 224);
AT(capture_ort_arena, space, 8);
AT(capture_ort_arena, has_only_totals, 12);
AT(capture_ort_arena, reserved_bytes, 16);
AT(capture_ort_arena, pattern_bytes, 24);
AT(capture_ort_arena, pattern_growth_bytes, 32);
AT(capture_ort_arena, tensor_bytes, 40);
AT(capture_ort_arena, tensors, 48);
AT(capture_ort_tensor, row, 8);

TYPE(RECORD_GGML_BUFFER, 225);
AT(capture_ggml_buffer, purpose, 8);
AT(capture_ggml_buffer, is_mapped, 9);
AT(capture_ggml_buffer, is_at_peak, 10);
AT(capture_ggml_buffer, bytes, 16);
AT(capture_ggml_buffer, type, 24);
AT(capture_ggml_buffer, tensors, 56);
AT(capture_ggml_tensors, offset, 8);
AT(capture_ggml_tensors, count, 16);
AT(capture_ggml_tensors, rank, 20);
AT(capture_ggml_tensors, sizes, 24);
AT(capture_ggml_tensors, type, 56);
AT(capture_ggml_tensors, name, 72);
VALUE(GGML_WEIGHTS, 1);
VALUE(GGML_KV_CACHE, 2);
VALUE(GGML_COMPUTE, 3);
VALUE(GGML_LOGITS, 4);

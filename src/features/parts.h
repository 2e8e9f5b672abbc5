/* The members that features and engines add to the structs of report/model/model.h, which is the
 * only file to include this one. Each struct is defined in its owner's model.h. A pointer is NULL
 * where there is nothing to show, and one marked "capture" also in a report that was read from
 * JSON. */
#pragma once

#define OP_PARTS                                                                              \
  const struct report_place *from;             /* the line that holds most of it */           \
  struct report_stacks *stacks;                /* a finer view of an untagged row */          \
  const char *role;                            /* that holds most of it, as JSON spells it */ \
  struct report_forward_layer *forward_layers; /* of an op of the backward pass */            \
  size_t forward_layer_count;

#define SPACE_PARTS                                                                     \
  int64_t last_fall_bytes; /* freed just before the work ended, or REPORT_UNMEASURED */ \
  struct report_line *lines;                                                            \
  size_t line_count;                                                                    \
  struct report_site_figures *no_line;                                                  \
  struct report_followed *followed; /* capture */                                       \
  struct report_role *roles;        /* largest first */                                 \
  size_t role_count;                                                                    \
  struct report_phase *phases; /* highest first */                                      \
  size_t phase_count;                                                                   \
  struct report_moment *peak_in;                                                        \
  struct report_role_timeline *role_timeline;                                           \
  struct report_life_log *life_log; /* capture */                                       \
  struct report_blocks *largest_blocks;                                                 \
  size_t largest_block_count;                                                           \
  struct report_step_peaks *step_peaks;                                                 \
  struct report_lifetimes *lifetimes;                                                   \
  struct report_ort_arena *ort_arena;                                                   \
  struct report_holes *holes;                                                           \
  struct report_device *device;                                                         \
  struct report_tensors *tensors;

#define PROCESS_PARTS                                                                         \
  bool main; /* it did the user's work */                                                     \
  struct report_ending *ending;                                                               \
  struct report_budget *budget;                                                               \
  struct report_ties *ties;                                                                   \
  struct report_ggml_buffer *ggml_buffers;                                                    \
  size_t ggml_buffer_count;                                                                   \
  struct report_kernel *kernels;                                                              \
  size_t kernel_count;                                                                        \
  struct report_gpu *gpu; /* what was seen but not counted */                                 \
  struct report_timeline *timeline;                                                           \
  struct report_history *history; /* capture */                                               \
  struct report_keepers *keepers; /* capture */                                               \
  struct report_growth *growth;   /* fastest first */                                         \
  size_t growth_count;                                                                        \
  const char *growth_unit;   /* "step" or "second"; NULL if the run was too short to judge */ \
  const char *growth_doubt;  /* why a rise is neither called a leak nor ruled out */          \
  struct report_leak *leaks; /* largest first; NULL where none were looked for */             \
  size_t leak_count;                                                                          \
  struct report_resident *resident_now, *resident_near_peak;                                  \
  struct report_rss_holder *rss_holders;                                                      \
  size_t rss_holder_count;                                                                    \
  struct report_absent *absent;   /* capture */                                               \
  struct report_modules *modules; /* that stacks refer to */                                  \
  struct report_place *frames;    /* that lines refer to */                                   \
  size_t frame_count;                                                                         \
  struct line_stacks *line_stacks;    /* capture */                                           \
  struct report_python *python;       /* capture */                                           \
  struct report_call_log *call_log;   /* capture */                                           \
  struct report_emulation *emulation; /* capture */                                           \
  struct report_dry_run *dry_run;     /* if its figures are predicted */                      \
  struct report_donation *donations;  /* capture */                                           \
  size_t donation_count;                                                                      \
  int64_t late_bytes;                        /* its engine may free this a step late */       \
  bool weights_stay_mapped;                  /* and were not only read */                     \
  struct report_weights_file *weights_files; /* capture */                                    \
  size_t weights_file_count;

/* These are set only on their way to or from JSON; see job_of and dry_run_of. */
#define REPORT_PARTS      \
  struct report_job *job; \
  struct report_dry_run *dry_run;

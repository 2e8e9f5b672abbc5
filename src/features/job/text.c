#include "features/job/text.h"

#include <string.h>

#include "base/number.h"

/* Against the limit stands the cgroup's own figure, which includes what is in no process. */
static void put_limits(struct buffer *text, const struct report_job *job, bool is_running) {
  const struct report_cgroup *cgroup = job->cgroup;
  int64_t limit = job->limit_bytes < 0 ? cgroup->high_bytes : job->limit_bytes;
  if (limit < 0) {
    buffer_puts(text, " Its cgroup has no limit.");
    return;
  }
  int64_t held = report_held_by_cgroup(is_running ? &cgroup->last : &cgroup->fullest);
  if (!is_running && cgroup->at_kill) held = GREATER(held, report_held_by_cgroup(cgroup->at_kill));
  buffer_printf(text, " Its %scgroup %s %s, %s %s of %s.", cgroup->shared ? "shared " : "",
                is_running ? "holds" : "was seen at", number_bytes(held).text,
                held > limit ? "above"
                             : arena_printf(text->arena, "%s of",
                                            number_percent(report_ratio(held, limit)).text),
                job->limit_bytes < 0 ? "the memory.high" : "the limit", number_bytes(limit).text);
  if (job_first_limit(job) < limit)
    buffer_printf(text, " Its memory.high is %s.", number_bytes(cgroup->high_bytes).text);
}

static void put_swap(struct buffer *text, const struct report_cgroup *cgroup, bool is_running) {
  int64_t bytes = is_running ? cgroup->last.swap_bytes : cgroup->peak_swap_bytes;
  if (bytes <= 0) return;
  buffer_printf(text, " It also %s %s in swap", is_running ? "has" : "had up to",
                number_bytes(bytes).text);
  if (cgroup->swap_limit_bytes >= 0)
    buffer_printf(text, ", where it may have %s", number_bytes(cgroup->swap_limit_bytes).text);
  buffer_puts(text, ".");
}

const char *job_headline(struct arena *arena, const struct report_job *job) {
  struct buffer text = {.arena = arena};
  int64_t age_ns = job_age_ns(job->start_unix_ns + job->read_ns);
  bool is_running = job_is_running(job) && job->pss_bytes >= 0;
  const char *about = job->peak_estimated ? "about " : "";
  if (job->peak_pss_bytes < 0) {
    buffer_puts(&text, "The job's PSS was not measured: it was too brief, or /proc is hidden.");
  } else if (is_running) {
    buffer_printf(
        &text, "Job PSS %s %s, peak %s%s.", number_bytes(job->pss_bytes).text,
        age_ns < JOB_FRESH_NS ? "now" : arena_printf(arena, "%s ago", number_time(age_ns).text),
        about, number_bytes(job->peak_pss_bytes).text);
  } else {
    buffer_printf(&text, "The job's PSS peaked at %s%s, at %s.", about,
                  number_bytes(job->peak_pss_bytes).text, number_time(job->peak_ns).text);
  }
  if (job->cgroup) {
    put_limits(&text, job, is_running);
    put_swap(&text, job->cgroup, is_running);
  } else {
    buffer_puts(&text, " No memory cgroup was found.");
  }
  return text.text;
}

static void write_sharing(struct page *page, const struct report_job *job) {
  const struct report_cgroup *cgroup = job->cgroup;
  if (!cgroup || !cgroup->shared ||
      (job_first_limit(job) < 0 && job->oom_kills <= 0 && cgroup->peak_swap_bytes <= 0))
    return;
  struct buffer others = {.arena = page->out->arena};
  buffer_puts(&others, "");
  if (cgroup->other_processes > 0)
    buffer_printf(&others, "%s other process%s, and ", number_count(cgroup->other_processes).text,
                  cgroup->other_processes == 1 ? "" : "es");
  page_line(page,
            "The cgroup is shared with other work, which its figures include: %s%s in use "
            "before the job began.",
            others.text, number_bytes(GREATER(report_held_by_cgroup(&cgroup->at_start), 0)).text);
}

static bool tells_of_kill(const struct report_job *job) {
  const char *id = job->advice_count ? job->advice->id : "";
  return strcmp(id, "oom_killed") == 0 || strcmp(id, "oom_likely") == 0 ||
         strcmp(id, "cut_off") == 0;
}

void job_write_total(struct page *page, const struct report_job *job, bool as_heading) {
  const char *headline = job_headline(page->out->arena, job);
  size_t first = tells_of_kill(job);
  const char *opening = first ? job->advice->text : headline;
  const char *rest = first ? strstr(opening, ". ") : NULL;
  int length = (int)(rest ? (size_t)(rest + 1 - opening) : strlen(opening));
  if (as_heading) {
    page_heading(page, "memspy: %.*s", length, opening);
  } else {
    page_line(page, "%.*s", length, opening);
  }
  if (rest) page_line(page, "%s", rest + strlen(". "));
  for (size_t i = first; i < job->advice_count; i++) page_line(page, "%s", job->advice[i].text);
  if (first) page_line(page, "%s", headline);
  write_sharing(page, job);
  if (!first && job->oom_kills > 0)
    page_line(
        page,
        "The cgroup had %s out-of-memory kill%s, of no process that the job was seen to have.",
        number_count(job->oom_kills).text, job->oom_kills == 1 ? "" : "s");
}

const char *job_reading_label(struct arena *arena, const struct report_rss_reading *reading) {
  int64_t age_ns = job_age_ns(reading->unix_ns);
  return age_ns < JOB_FRESH_NS
             ? arena_printf(arena, "%s now", number_bytes(reading->rss_bytes).text)
             : arena_printf(arena, "%s, as read %s ago", number_bytes(reading->rss_bytes).text,
                            number_time(age_ns).text);
}

const char *job_ending_phrase(struct arena *arena, const struct report_process *process) {
  const struct report_ending *ending = process->ending;
  if (!ending || ending->exit_code == 0) return NULL;
  if (ending->shut_down) return "shut down on SIGTERM";
  if (ending->dismissed) return job_ending_label(arena, ending);
  if (ending->exit_code > 0)
    return arena_printf(arena, "exited with status %lld", (long long)ending->exit_code);
  const char *label = job_ending_label(arena, ending);
  return label ? arena_printf(arena, job_was_oom_killed(ending) ? "died: %s" : "died of %s", label)
               : NULL;
}

void job_write_title_lines(struct page *page, const struct report_process *process) {
  int64_t inherited = process->ties ? process->ties->inherited_heap_bytes : REPORT_UNMEASURED;
  const struct report_space *heap = report_heap(process);
  if (process->forked && inherited >= 0 && heap && process->reset_ns < 0) {
    page_line(page,
              "Forked from pid %lld. The figures include the %s of heap that it inherited, and "
              "shares until either writes; it added at most %s.",
              (long long)process->parent_pid, number_bytes(inherited).text,
              number_bytes(not_below_zero(heap->peak_bytes - inherited)).text);
  } else if (process->forked) {
    page_line(page, "Forked from pid %lld: live bytes and peaks include what it inherited.",
              (long long)process->parent_pid);
  }
  if (process->ties && process->ties->latest)
    page_line(page, "RSS %s.", job_reading_label(page->out->arena, process->ties->latest));
}

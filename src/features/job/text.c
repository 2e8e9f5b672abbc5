#include "features/job/text.h"

#include <string.h>

#include "base/number.h"

/* Against the limit stands the cgroup's own figure, which includes what is in no process. */
static void put_limit(struct buffer *text, const struct report_job *job, bool is_running) {
  if (!job->cgroup || job->limit_bytes < 0) {
    buffer_puts(text, job->cgroup ? " Its cgroup has no limit." : " No memory cgroup was found.");
    return;
  }
  const struct report_cgroup *cgroup = job->cgroup;
  int64_t held = report_held_by_cgroup(is_running ? &cgroup->last : &cgroup->fullest);
  if (!is_running && cgroup->at_kill) held = GREATER(held, report_held_by_cgroup(cgroup->at_kill));
  buffer_printf(text, " Its %scgroup %s %s, %s of the limit of %s.",
                cgroup->shared ? "shared " : "", is_running ? "holds" : "was seen at",
                number_bytes(held).text, number_percent(report_ratio(held, job->limit_bytes)).text,
                number_bytes(job->limit_bytes).text);
}

const char *job_headline(struct arena *arena, const struct report_job *job) {
  struct buffer text = {.arena = arena};
  int64_t age_ns = job_age_ns(job->start_unix_ns + job->read_ns);
  bool is_running = !job->finished && job->pss_bytes >= 0;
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
  put_limit(&text, job, is_running);
  return text.text;
}

static void write_sharing(struct page *page, const struct report_job *job) {
  const struct report_cgroup *cgroup = job->cgroup;
  if (!cgroup || !cgroup->shared || (job->limit_bytes < 0 && job->oom_kills <= 0)) return;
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
  return job->advice_count && strcmp(job->advice->id, "oom_killed") == 0;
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

const char *job_reading_label(struct arena *arena, const struct report_reading *reading) {
  int64_t age_ns = job_age_ns(reading->unix_ns);
  return age_ns < JOB_FRESH_NS
             ? arena_printf(arena, "%s now", number_bytes(reading->rss_bytes).text)
             : arena_printf(arena, "%s, as read %s ago", number_bytes(reading->rss_bytes).text,
                            number_time(age_ns).text);
}

const char *job_ending_phrase(struct arena *arena, const struct report_process *process) {
  const struct report_ending *ending = process->ending;
  if (!ending || ending->exit_code == 0) return NULL;
  if (ending->exit_code > 0)
    return arena_printf(arena, "exited with status %lld", (long long)ending->exit_code);
  const char *label = job_ending_label(arena, ending);
  return label ? arena_printf(arena, ending->oom_killed ? "died: %s" : "died of %s", label) : NULL;
}

void job_write_title_lines(struct page *page, const struct report_process *process) {
  int64_t inherited = process->ties ? process->ties->inherited_heap_bytes : REPORT_UNMEASURED;
  const struct report_space *heap = job_heap_of(process);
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

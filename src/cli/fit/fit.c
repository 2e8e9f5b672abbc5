#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/gpu_choice.h"
#include "cli/common/output.h"
#include "cli/fit/answer.h"
#include "cli/fit/search.h"
#include "cli/fit/trial/trial.h"

/* The runs that --try adds by itself, where those that were named allow no answer. */
enum { MAX_ADDED_RUNS = 2 };

struct request {
  struct question question;
  struct selection selection;
  struct samples samples;
  struct trial trial;
  int64_t *tried;
  size_t tried_count;
  bool has_gpu, json, skips_confirming;
};

static int64_t read_size(const char *option, const char *text) {
  int64_t size = choice_number(option, text, 1);
  if (size > FORECAST_MAX_SIZE)
    cli_fail("%s takes sizes up to %s, not %s", option, number_count(FORECAST_MAX_SIZE).text, text);
  return size;
}

/* Adds those of "1,2" or "1, 2". */
static void read_sizes(struct arena *arena, const char *option, const char *text, int64_t **sizes,
                       size_t *count) {
  char *rest = arena_printf(arena, "%s", text);
  size_t before = *count;
  for (char *word; (word = strsep(&rest, ", \t"));) {
    if (*count > before && *word == '0')
      cli_fail("%s %s: commas separate sizes, so write thousands without them", option, text);
    if (*word) *ARENA_APPEND(arena, *sizes, *count) = read_size(option, word);
  }
  if (*count == before) cli_fail("%s takes sizes such as 8 or 8,16, not '%s'", option, text);
}

/* The shell expands no ~ after "1=". */
static void read_run(struct arena *arena, struct samples *samples, char *argument) {
  char *path = strchr(argument, '=');
  if (!path || !path[1])
    cli_fail("write each run as SIZE=DIR, as in 1=out1, not '%s'; a command needs --try", argument);
  const char *size = arena_printf(arena, "%.*s", (int)(path - argument), argument);
  path++;
  const char *home = getenv("HOME");
  if (home && strncmp(path, "~/", 2) == 0) path = arena_printf(arena, "%s%s", home, path + 1);
  samples_add(arena, samples, read_size("the SIZE of SIZE=DIR", size), path);
}

static void take_command(struct request *request, char **command) {
  const char *option = request->has_gpu ? "--gpu" : "--try";
  if (!*command) cli_fail("%s needs a command, after --; see memspy fit --help", option);
  request->trial.command = command;
  while (*command && !strstr(*command, "{}")) command++;
  if (!*command) cli_fail("the command has no {}, which %s would replace with each size", option);
}

static const struct command_option options[] = {
    {"limit", 'l', "BYTES",
     "find the largest size that fits; the limit is on the RSS, or on the whole device. "
     "Without --at, the default is the device's or the cgroup's"},
    {"at", 'a', "SIZES", "predict the peak at these sizes, as in 32 or 32,64"},
    {"try", 't', "SIZES",
     "run COMMAND with each size in place of {}, and kill it after 3 steps, or once its KV"
     " cache has stopped growing; then confirm the largest size by running it, if there is room"},
    {"no-confirm", 'C', NULL, "run no large size; give a safe one by prediction"},
    {"steps", 'n', "N|all", "let it run for at least N steps, or to its end"},
    {"output", 'o', "DIR", "keep the captures of --try, in DIR/SIZE", .is_short = true},
    {"curve", 'c', "CURVE", "line, quadratic or cubic; by default the runs decide"},
    {"space", 's', "NAME", "by default the GPU's tensors, or an engine's arena, or else the heap"},
    {"rank", 'r', "N", "by default the process that the report leads with"},
    {"json", 'j', NULL, "write JSON"},
    {"gpu", 'g', "GPU", "search by dry runs on this emulated GPU, from size 1 or those of --try",
     .heading = "Without a GPU, as for memspy dry-run:"},
    {"ranks", 'R', "N", "run COMMAND as the first of N ranks"},
    {"devices", 'd', "N", "GPUs on the host"},
    {"network", 'w', NULL, "allow downloads and remote data"},
    {0},
};

static void pass_on(struct arena *arena, struct trial *trial, int key, const char *value) {
  *ARENA_APPEND(arena, trial->dry_options, trial->dry_option_count) =
      arena_printf(arena, "--%s%s%s", command_option(&fit_command, key)->name, value ? "=" : "",
                   value ? value : "");
}

static void complete_search(struct arena *arena, struct request *request, const char *steps,
                            char **command) {
  const struct question *question = &request->question;
  if (question->limit_bytes >= 0 || question->size_count || question->power ||
      request->selection.space || request->selection.rank >= 0 || request->samples.count ||
      request->skips_confirming)
    cli_fail("--gpu takes no saved runs, --limit, --at, --curve, --space, --rank or --no-confirm");
  if (steps && strcasecmp(steps, "all") == 0) steps = arena_printf(arena, "%d", INT32_MAX);
  if (steps) choice_number("--steps", steps, 1);
  if (steps) pass_on(arena, &request->trial, 'n', steps);
  take_command(request, command);
}

static void complete_forecast(struct arena *arena, struct request *request, const char *steps,
                              char **operands) {
  struct trial *trial = &request->trial;
  bool tries = request->tried_count;
  if (trial->dry_options) cli_fail("--ranks, --devices and --network go with --gpu");
  if (tries && request->samples.count) cli_fail("give saved runs or --try, not both");
  if (!tries && (steps || trial->folder || request->skips_confirming))
    cli_fail("--steps, -o and --no-confirm go with --try");
  trial->steps = !steps ? ROUNDS_OF_FIRST_STEPS
                 : strcasecmp(steps, "all") == 0
                     ? INT64_MAX
                     : choice_number("--steps", steps, ROUNDS_OF_FIRST_STEPS);
  if (tries) take_command(request, operands);
  for (size_t i = 0; i < request->tried_count; i++)
    samples_add(arena, &request->samples, request->tried[i], NULL);
  for (; !tries && *operands; operands++) read_run(arena, &request->samples, *operands);
  int power = GREATER(request->question.power, 1);
  if (request->samples.count <= (size_t)power)
    cli_fail("too few runs: %s needs %d, at different sizes; see memspy fit --help",
             request->question.power ? curve_name(power) : "fit", power + 1);
}

static void read_request(struct arena *arena, int argc, char **argv, struct request *request) {
  static const char *const curves[] = {"line", "quadratic", "cubic"};
  struct question *question = &request->question;
  const char *steps = NULL;
  /* Options may follow a run, but those after a command's first word are its own. */
  for (int option; (option = command_next_option(&fit_command, argc, argv)) != -1;) {
    if (option == COMMAND_OPERAND && request->tried_count && isdigit((unsigned char)*optarg) &&
        !strchr(optarg, '=')) {
      option = 't'; /* as in --try 1, 2 */
    } else if (option == COMMAND_OPERAND && (request->tried_count || request->has_gpu)) {
      optind--;
      break;
    }
    switch (option) {
      case COMMAND_OPERAND:
        read_run(arena, &request->samples, optarg);
        break;
      case 'l':
        question->limit_bytes = choice_size("--limit", optarg);
        if (question->limit_bytes < KIB)
          cli_fail("--limit %s needs a unit in the same word, as in 24G or '24 GiB'", optarg);
        break;
      case 'a':
        read_sizes(arena, "--at", optarg, &question->sizes, &question->size_count);
        break;
      case 't':
        read_sizes(arena, "--try", optarg, &request->tried, &request->tried_count);
        break;
      case 'g':
        gpu_choose(optarg, &(struct device_settings){0});
        request->has_gpu = true;
        pass_on(arena, &request->trial, option, optarg);
        break;
      case 'R':
      case 'd':
      case 'w':
        pass_on(arena, &request->trial, option, optarg);
        break;
      case 'n':
        steps = optarg;
        break;
      case 'o':
        request->trial.folder = optarg;
        break;
      case 'c':
        question->power = 1 + choice_word("--curve", optarg, curves, COUNT_OF(curves));
        break;
      case 'C':
        request->skips_confirming = true;
        break;
      case 'j':
        request->json = true;
        break;
      default:
        selection_take_option(&request->selection, option);
    }
  }
  (request->has_gpu ? complete_search : complete_forecast)(arena, request, steps, argv + optind);
}

/* Returns what went wrong, or NULL. */
static const char *try_and_load(struct arena *arena, struct request *request,
                                struct sample *sample) {
  struct trial_result result = trial_run(arena, &request->trial, sample->size);
  const char *fault = trial_fault(arena, &result);
  if (fault) return arena_printf(arena, "%s %s", result.command, fault);
  sample->path = result.captures;
  sample->was_ended = result.end == TRIAL_ENDED;
  sample_load(arena, request->selection, sample);
  sample_add_rss(sample, result.pid, result.peak_rss_bytes);
  return NULL;
}

static void load_runs(struct arena *arena, struct request *request) {
  struct samples *samples = &request->samples;
  for (struct sample *sample = samples->items; sample < samples->items + samples->count; sample++) {
    const char *fault = request->tried_count ? try_and_load(arena, request, sample) : NULL;
    if (fault) cli_fail("%s", fault);
    if (!request->tried_count) sample_load(arena, request->selection, sample);
  }
}

static struct answer find_answer(struct arena *arena, struct request *request) {
  struct samples *samples = &request->samples;
  for (int added = 0;; added++) {
    samples_prepare(arena, samples, request->selection.space);
    struct answer answer = answer_find(arena, samples, &request->question);
    if (!answer.lack) return answer;
    if (!request->tried_count || added == MAX_ADDED_RUNS || samples->count == CURVE_MAX_POINTS ||
        answer.wanted_size > FORECAST_MAX_SIZE)
      cli_fail("%s", answer.lack);
    cli_say("these runs are not enough for a prediction, so one more is made");
    request->trial.is_guarded = true;
    const char *fault =
        try_and_load(arena, request, samples_add(arena, samples, answer.wanted_size, NULL));
    if (fault) cli_fail("%s; and %s", answer.lack, fault);
  }
}

static void confirm_answer(struct arena *arena, const struct request *request,
                           struct answer *answer) {
  if (!request->tried_count || request->skips_confirming || !answer->up_to) return;
  struct confirm_request asked = {request->trial, request->selection, &answer->estimate,
                                  answer->limit_bytes, GREATER(answer->largest.size, 1)};
  answer_take_checks(answer, &request->question, confirm(arena, &asked));
}

static int search_by_dry_runs(struct arena *arena, struct request *request) {
  struct search search = search_run(arena, &request->trial, request->tried, request->tried_count);
  struct buffer out = {.arena = arena};
  (request->json ? search_write_json : search_write_text)(&out, &search);
  output_write(NULL, out.text, out.length);
  return search.largest ? EXIT_SUCCESS : dry_run_exit_status(search.attempts->run);
}

static int fit(struct arena *arena, int argc, char **argv) {
  struct request request = {.question.limit_bytes = REPORT_UNMEASURED,
                            .selection = SELECTION_OF_ALL};
  read_request(arena, argc, argv, &request);
  if (request.has_gpu) return search_by_dry_runs(arena, &request);
  load_runs(arena, &request);
  struct answer answer = find_answer(arena, &request);
  confirm_answer(arena, &request, &answer);
  answer_add_cautions(arena, &answer);
  struct buffer out = {.arena = arena};
  (request.json ? answer_write_json : answer_write_text)(&out, &answer);
  output_write(NULL, out.text, out.length);
  return answer.limit_bytes >= 0 && !answer.largest.size ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command fit_command = {
    .name = "fit",
    .summary = "predict the peak at a larger size, and the largest size that fits",
    .run = fit,
    .options = options,
    .operands = OPERANDS_IN_TURN,
    .usage =
        "[OPTIONS] SIZE=DIR SIZE=DIR...\n"
        "[OPTIONS] --try SIZES [--] COMMAND [ARGUMENT...]\n"
        "[OPTIONS] --gpu GPU [--] COMMAND [ARGUMENT...]",
    .about =
        "Takes runs of one program at two or more small sizes, such as batch sizes, and names a "
        "size that is safe. A sequence length may need three runs. With --try it then runs that "
        "size and larger ones, and stops any that passes the limit or leaves the machine short. "
        "With --gpu it makes dry runs instead, until it has the largest size that surely fits and "
        "the first that surely does not. Exits with 1 if no size fits, and with 2 if the runs "
        "allow no answer.",
    .examples =
        "memspy fit --limit 24G --try 1,2 -- python train.py --batch {}\n"
        "memspy fit --gpu h100 -- python train.py --batch {}\n"
        "memspy fit --at 2048 64=out64 128=out128 192=out192",
};

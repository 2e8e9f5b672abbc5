#define NCURSES_NOMACROS
#include "cli/top/top.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sys.h"
#include "base/utf8.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/load/load.h"
#include "cli/load/own.h"
#include "cli/load/runs.h"

enum { ESCAPE = 27, DELETE = 127, ONCE_WIDTH = 144, ONCE_HEIGHT = 40, MILLISECOND_NS = 1000000 };

struct top {
  struct arena *arena;
  const char *path;
  pid_t pid; /* 0 if the user gave a path */
  int64_t interval_ns, due_ns;
  struct top_snapshot now, before;
  struct top_view view;
  char notice[256]; /* why the last reading was not complete */
  bool paused, typing;
};

static int by_rank(const void *a, const void *b) {
  const struct report_process *first = a, *second = b;
  int order = COMPARE(first->state == STATE_REPLACED, second->state == STATE_REPLACED);
  if (!order) order = COMPARE((uint64_t)first->rank, (uint64_t)second->rank);
  return order ? order : COMPARE(second->main, first->main);
}

/* Keeps whatever is running, and the rest of the latest run, without its shell helpers. */
static struct report worth_watching(struct arena *arena, const struct report *all) {
  struct report latest = {0}, run = {0}, major = {0};
  for (size_t i = 0; i < all->process_count; i++)
    *ARENA_APPEND(arena, latest.processes, latest.process_count) = all->processes[i];
  runs_keep(arena, &latest, RUN_LATEST);
  for (size_t i = 0; i < all->process_count; i++) {
    const struct report_process *process = &all->processes[i];
    if (process->state != STATE_RUNNING && top_find_process(&latest, process) < 0) continue;
    *ARENA_APPEND(arena, run.processes, run.process_count) = *process;
    if (!report_is_minor(process))
      *ARENA_APPEND(arena, major.processes, major.process_count) = *process;
  }
  if (major.process_count) run = major;
  arena_sort(arena, run.processes, run.process_count, sizeof *run.processes, by_rank);
  return run;
}

/* After an exec the same pid writes a new capture. */
static void follow_exec(struct top *top) {
  const struct report *report = &top->now.report;
  if (!top->pid || !report->process_count || report->processes->state != STATE_REPLACED) return;
  struct arena scratch = cli_arena();
  const char *problem, *path = top_find_capture(&scratch, top->pid, &problem);
  if (path) top->path = arena_printf(top->arena, "%s", path);
  arena_free(&scratch);
}

/* The figures stay on the screen if their capture goes away. */
static void take_snapshot(struct top *top) {
  follow_exec(top);
  struct top_snapshot next = {cli_arena(), .clock_ns = sys_clock_ns(CLOCK_MONOTONIC)};
  struct buffer messages = {.arena = &next.arena};
  struct report all = {0};
  cli_divert(&messages);
  load_captures(&next.arena, top->path, &all);
  if (all.process_count) load_tell_of_unrecorded(&next.arena, top->path, &all);
  cli_divert(NULL);
  next.report = worth_watching(&next.arena, &all);
  const struct report *old = &top->now.report;
  const char *notice = messages.length ? strtok(messages.text, "\n") : "";
  if (!all.process_count && old->process_count)
    notice = "The capture can no longer be read: these are its last figures.";
  (void)snprintf(top->notice, sizeof top->notice, "%s", notice);
  top->due_ns = sys_clock_ns(CLOCK_MONOTONIC) + top->interval_ns;
  if (!all.process_count) {
    arena_free(&next.arena);
    return;
  }
  if (old->process_count) {
    int index = top_find_process(&next.report, &old->processes[top->view.process]);
    top->view.process = GREATER(index, 0);
  }
  arena_free(&top->before.arena);
  top->before = top->now;
  top->now = next;
}

static void draw_line(int row, attr_t style, const char *text) {
  attrset((int)style);
  mvaddstr(row, 0, text);
}

static const char *status_line(struct arena *arena, const struct top *top) {
  if (top->typing) return arena_printf(arena, "Search: %s_", top->view.search);
  if (top->paused) return "Paused: space goes on, q quits";
  if (*top->notice) return top->notice;
  if (*top->view.search) return arena_printf(arena, "Search: %s (Esc clears)", top->view.search);
  return "q quit  Tab space  n/p process  l lines  s sort  / search  arrows  Space pause";
}

static void draw(struct top *top) {
  static const attr_t styles[] = {A_NORMAL, [TOP_BOLD] = A_BOLD, [TOP_HEADER] = A_REVERSE};
  struct arena arena = cli_arena();
  top->view.width = COLS;
  top->view.height = LINES - 1;
  erase();
  if (top->now.report.process_count) {
    struct top_frame frame = top_frame(&arena, &top->view, &top->now, &top->before);
    for (int i = 0; i < LESSER((int)frame.line_count, top->view.height); i++)
      draw_line(i, styles[frame.lines[i].style], frame.lines[i].text);
  } else {
    const char *text = arena_printf(&arena, "Waiting for a capture in %s", top->path);
    draw_line(0, A_BOLD, utf8_fit(&arena, text, (size_t)COLS));
  }
  draw_line(LINES - 1, A_DIM, utf8_fit(&arena, status_line(&arena, top), (size_t)COLS - 1));
  refresh();
  arena_free(&arena);
}

static void type_key(struct top *top, int key) {
  char *search = top->view.search;
  size_t length = strlen(search);
  if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
    search[utf8_cut(search, length ? length - 1 : 0)] = 0;
  } else if (key == '\n' || key == KEY_ENTER) {
    top->typing = false;
  } else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof top->view.search) {
    search[length] = (char)key;
    search[length + 1] = 0;
  }
  top->view.first_row = 0;
}

static int rows_scrolled(int key, int page_rows) {
  enum { ALL_ROWS = 1 << 24 };
  if (key == KEY_DOWN || key == 'j') return 1;
  if (key == KEY_UP || key == 'k') return -1;
  if (key == KEY_NPAGE) return page_rows;
  if (key == KEY_PPAGE) return -page_rows;
  if (key == KEY_END) return ALL_ROWS;
  return key == KEY_HOME ? -ALL_ROWS : 0;
}

/* Returns false to quit. */
static bool handle_key(struct top *top, int key) {
  struct top_view *view = &top->view;
  if (key == ESCAPE || (key == '/' && !top->typing)) {
    top->typing = key == '/';
    view->search[0] = 0;
  } else if (top->typing) {
    type_key(top, key);
  } else if (key == '\t' || key == KEY_BTAB) {
    view->space += key == '\t' ? 1 : -1;
    view->first_row = 0;
  } else if ((key == 'n' || key == 'p') && top->now.report.process_count) {
    view->process += key == 'n' ? 1 : -1;
  } else if (key == 'l') {
    view->only_lines = !view->only_lines;
    view->first_row = 0;
  } else if (key == 's') {
    view->sort++;
    view->first_row = 0;
  } else if (key == ' ') {
    top->paused = !top->paused;
    top->due_ns = 0; /* going on starts with a reading */
  } else if (key == 'q' || key == 'Q') {
    return false;
  } else if (top->now.report.process_count) {
    view->first_row += rows_scrolled(key, GREATER(view->height / 3, 1));
  }
  return true;
}

/* Returns false if the terminal has gone, which curses would take for a key that never comes. */
static bool wait_for_key(const struct top *top) {
  int64_t left_ns = top->due_ns - sys_clock_ns(CLOCK_MONOTONIC);
  struct pollfd input = {STDIN_FILENO, POLLIN};
  poll(&input, 1, top->paused ? -1 : (int)(GREATER(left_ns, 0) / MILLISECOND_NS) + 1);
  return !(input.revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void run_screen(struct top *top) {
  (void)setlocale(LC_CTYPE, "");
  top->view.has_blocks = !strcmp(nl_langinfo(CODESET), "UTF-8");
  if (!newterm(NULL, stdout, stdin))
    cli_fail("this terminal's type is unknown; set TERM, or use memspy top --once");
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(50);
  for (bool going = true; going;) {
    if (!top->paused && sys_clock_ns(CLOCK_MONOTONIC) >= top->due_ns) take_snapshot(top);
    draw(top);
    int key = getch();
    going = key == ERR ? wait_for_key(top) : handle_key(top, key);
  }
  endwin();
}

static bool any_running(const struct report *report) {
  for (size_t i = 0; i < report->process_count; i++)
    if (report->processes[i].state == STATE_RUNNING) return true;
  return false;
}

static int print_once(struct top *top) {
  if (!top->now.report.process_count) cli_fail("%s holds no captures", top->path);
  if (any_running(&top->now.report)) { /* rates need a second reading */
    poll(NULL, 0, (int)(top->interval_ns / MILLISECOND_NS));
    take_snapshot(top);
  }
  own_check(&top->now.report, 1);
  top->view.width = ONCE_WIDTH;
  top->view.height = ONCE_HEIGHT;
  struct top_frame frame = top_frame(top->arena, &top->view, &top->now, &top->before);
  struct buffer out = {.arena = top->arena};
  for (size_t i = 0; i < frame.line_count; i++) buffer_printf(&out, "%s\n", frame.lines[i].text);
  output_write(NULL, out.text, out.length);
  if (*top->notice) cli_fail("%s", top->notice);
  return EXIT_SUCCESS;
}

static int64_t read_interval(const char *text) {
  char *unit;
  double seconds = strtod(text, &unit);
  unit += strspn(unit, " ");
  if (!strcasecmp(unit, "ms")) {
    seconds /= 1000;
  } else if (*unit && strcasecmp(unit, "s") != 0) {
    seconds = 0;
  }
  if (!(seconds >= 0.05 && seconds <= 3600))
    cli_fail("--interval takes 0.05 to 3600 seconds, such as 0.5 or 500ms, not \"%s\"", text);
  return (int64_t)(seconds * 1e9);
}

/* A name that exists is a path, even if it is all digits. */
static void read_target(struct top *top, const char *target) {
  top->path = target;
  if (access(target, F_OK) == 0) return;
  if (!*target || target[strspn(target, "0123456789")])
    cli_fail("cannot read %s: %s", target, strerror(errno));
  int64_t pid = strtoll(target, NULL, 10);
  if (pid > INT_MAX) cli_fail("there is no process or folder %s", target);
  top->pid = (pid_t)pid;
  const char *problem;
  top->path = top_find_capture(top->arena, top->pid, &problem);
  if (!top->path) cli_fail("%s", problem);
}

static const struct command_option options[] = {
    {"interval", 'd', "SECONDS", "time between readings, from 0.05 to 3600 (default: 1)",
     .is_short = true},
    {"once", '1', NULL, "print one screen and end; the default without a terminal"},
    {"by", 'b', "op|line", "list ops and then lines (default), or only lines"},
    SINCE_OPTION,
    OWN_OPTION,
    {0},
};

static int run_top(struct arena *arena, int argc, char **argv) {
  struct top top = {arena, .interval_ns = 1000 * (int64_t)MILLISECOND_NS};
  bool once = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);
  for (int option; (option = command_next_option(&top_command, argc, argv)) != -1;) {
    if (option == 'd') {
      top.interval_ns = read_interval(optarg);
    } else if (option == '1') {
      once = true;
    } else if (option == 'b') {
      top.view.only_lines = choice_word("--by", optarg, (const char *[]){"op", "line"}, 2);
    } else if (option == 'i') {
      top.view.since = since_read(arena, optarg);
    } else if (option == 'w') {
      own_add(optarg);
    }
  }
  if (argc - optind != 1) cli_fail("top takes one folder or pid; see memspy top --help");
  read_target(&top, argv[optind]);
  take_snapshot(&top);
  if (!top.now.report.process_count && *top.notice) cli_fail("%s", top.notice);
  if (once) return print_once(&top);
  run_screen(&top);
  return EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .summary = "watch a running program's memory in the terminal",
    .run = run_top,
    .options = options,
    .usage = "[OPTIONS] DIR|PID",
    .about =
        "Reads the captures of a program started with memspy run or MEMSPY_CAPTURE. The "
        "program does not notice.",
    .notes =
        "Keys: q quit, Tab next space, n and p next and previous process, s sort by the next "
        "column, l only lines, / search, Esc clear the search, arrows and page keys scroll, "
        "Space pause.",
    .examples =
        "memspy top out         while memspy run -o out is at work in another terminal\n"
        "memspy top --once 4121",
};

#include "guest/budget.h"

#include "base/options.h"
#include "base/sys.h"

enum {
  NS_PER_URGENCY = 1000000,
  FRESH_NS = 1000000,
  UNPREEMPTED_NS = 50000,
  MAX_SAVED_NS = 50000000
};

static struct capture_budget before_start;
static struct capture_budget *shown = &before_start;
static int64_t share_ppm, paid_until_ns, paid_until_cpu_ns;
static int64_t (*read_cpu_ns)(void) = budget_process_cpu_ns;
static struct account {
  int64_t debt_ns;
  int64_t rest_until_ns; /* of its routine work */
  bool is_routine;       /* the next piece to be charged */
} accounts[CHORE_COUNT];

/* The clocks of CPU time take a system call. */
int64_t budget_process_cpu_ns(void) {
  return sys_is_restricted() ? -1 : sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void budget_start(struct capture_budget *record, int64_t now_ns, int64_t (*cpu_clock)(void)) {
  for (size_t i = 0; i < CHORE_COUNT; i++) accounts[i] = (struct account){0};
  share_ppm = record->share_ppm;
  paid_until_ns = now_ns;
  paid_until_cpu_ns = (read_cpu_ns = cpu_clock)();
  shown = record;
}

static int64_t share_of(int64_t run_ns) {
  return run_ns / OPTIONS_WHOLE_PPM * share_ppm +
         run_ns % OPTIONS_WHOLE_PPM * share_ppm / OPTIONS_WHOLE_PPM;
}

bool budget_covers(int64_t cost_ns, int64_t run_ns) { return cost_ns <= share_of(run_ns); }

/* Returns what the smaller debts did not need, or 0 if there are none. */
static int64_t pay_equally(int64_t earned_ns) {
  int64_t debtors = 0, left_ns = 0;
  for (size_t i = 0; i < CHORE_COUNT; i++) debtors += LOAD(accounts[i].debt_ns) > 0;
  for (size_t i = 0; debtors && i < CHORE_COUNT; i++) {
    int64_t debt_ns = LOAD(accounts[i].debt_ns), part_ns = earned_ns / debtors;
    if (debt_ns <= 0) continue;
    SHARED_ADD(accounts[i].debt_ns, -LESSER(debt_ns, part_ns));
    left_ns += not_below_zero(part_ns - debt_ns);
  }
  return left_ns;
}

/* The coarse clock moves a few hundred times a second, and one thread pays for each move. */
static void pay_debts(int64_t now_ns) {
  int64_t before_ns = LOAD(paid_until_ns);
  if (LIKELY(now_ns <= before_ns) ||
      !__atomic_compare_exchange_n(&paid_until_ns, &before_ns, now_ns, false, __ATOMIC_RELAXED,
                                   __ATOMIC_RELAXED))
    return;
  int64_t run_ns = now_ns - before_ns, cpu_ns = read_cpu_ns();
  int64_t cpu_before_ns = __atomic_exchange_n(&paid_until_cpu_ns, cpu_ns, __ATOMIC_RELAXED);
  if (cpu_ns >= 0) run_ns = LESSER(run_ns, not_below_zero(cpu_ns - cpu_before_ns));
  int64_t earned_ns = share_of(run_ns);
  for (size_t round = 0; earned_ns && round < CHORE_COUNT; round++)
    earned_ns = pay_equally(earned_ns);
}

bool budget_has_room_at(enum chore chore, enum urgency urgency, int64_t now_ns) {
  struct account *account = &accounts[chore];
  if (urgency == URGENCY_ROUTINE) {
    if (now_ns < LOAD(account->rest_until_ns)) return false;
    if (!LOAD(account->is_routine)) STORE(account->is_routine, true);
    return true;
  }
  int64_t head_start_ns = (int64_t)urgency * NS_PER_URGENCY;
  if (share_ppm == OPTIONS_WHOLE_PPM || LOAD(account->debt_ns) <= head_start_ns) return true;
  pay_debts(now_ns);
  return LOAD(account->debt_ns) <= head_start_ns;
}

void budget_charge_at(enum chore chore, int64_t cost_ns, int64_t now_ns) {
  struct account *account = &accounts[chore];
  /* Time that nobody used must not pay for this, but a little of it may: paying is not free. */
  if (now_ns - LOAD(paid_until_ns) > MAX_SAVED_NS) pay_debts(now_ns);
  SHARED_ADD(account->debt_ns, cost_ns);
  SHARED_ADD(shown->spent_ns[chore], cost_ns);
  /* Other work brings no rest, or routine work might never have a turn. */
  if (!LOAD(account->is_routine)) return;
  STORE(account->is_routine, false);
  int64_t routine_ppm = GREATER(LESSER(share_ppm, OPTIONS_DEFAULT_BUDGET_PPM), 1);
  STORE(account->rest_until_ns,
        now_ns + 1 + cost_ns * (OPTIONS_WHOLE_PPM * CHORE_COUNT / routine_ppm));
}

bool budget_has_room(enum chore chore, enum urgency urgency) {
  return budget_has_room_at(chore, urgency, sys_clock_ns(CLOCK_MONOTONIC_COARSE));
}

bool budget_allows(enum chore chore, enum urgency urgency) {
  if (budget_has_room(chore, urgency)) return true;
  if (urgency != URGENCY_ROUTINE && !(LOAD(shown->refused) >> chore & 1))
    __atomic_fetch_or(&shown->refused, 1U << chore, __ATOMIC_RELAXED);
  return false;
}

void budget_charge(enum chore chore, int64_t cost_ns) {
  budget_charge_at(chore, not_below_zero(cost_ns), sys_clock_ns(CLOCK_MONOTONIC_COARSE));
}

static int64_t cpu_now_ns(void) {
  return sys_is_restricted() ? 0 : sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Reading CPU time costs as much as a short piece of work, so a recent reading serves again. It can
 * only make the work seem longer, by less than a thread loses when it is preempted. */
struct budget_work budget_begin(void) {
  static THREAD_LOCAL struct budget_work reading;
  int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC);
  if (now_ns - reading.wall_ns > FRESH_NS) reading = (struct budget_work){now_ns, cpu_now_ns()};
  return (struct budget_work){now_ns, reading.cpu_ns};
}

/* By CPU time, a busy machine gets as much done as an idle one. Some sandboxes count that only in
 * ticks, which shows as none or as more than has passed. */
void budget_end(enum chore chore, struct budget_work work) {
  int64_t wall_ns = sys_clock_ns(CLOCK_MONOTONIC) - work.wall_ns;
  int64_t cpu_ns = wall_ns > UNPREEMPTED_NS ? cpu_now_ns() - work.cpu_ns : wall_ns;
  budget_charge(chore, cpu_ns > 0 ? LESSER(cpu_ns, wall_ns) : wall_ns);
}

void budget_count_pass(bool names_operators) {
  SHARED_ADD(shown->passes, 1);
  if (!names_operators) SHARED_ADD(shown->unnamed_passes, 1);
}

// The job: its processes' PSS against the cgroup's limit, and each process as memspy run saw it.
"use strict";

const SIGNAL_NAMES = { 1: "HUP", 2: "INT", 6: "ABRT", 9: "KILL", 11: "SEGV", 15: "TERM" };

// Null for a clean exit, and where it is not known.
function endingLabel(ending) {
  if (ending?.oom_killed) return "out of memory";
  if (ending?.oom_likely) return "likely out of memory";
  if (ending?.shut_down) return "shut down";
  if (ending?.dismissed) return "ended by memspy";
  if (ending?.exit_code) return `exit ${ending.exit_code}`;
  if (ending?.signal == null) return null;
  const name = SIGNAL_NAMES[ending.signal];
  return name ? `SIG${name}` : `signal ${ending.signal}`;
}

// Those that the job has, each with its name.
function jobLimits(job) {
  return [
    { name: "limit", size: job.limit_bytes, colour: SERIES_COLOURS[3] },
    { name: "memory.high", size: job.cgroup?.high_bytes, colour: SERIES_COLOURS[2] },
  ].filter(({ size }) => size != null);
}

function jobLines(job) {
  const pss = { bytes: job.pss_points, label: "PSS", colour: "var(--accent)", on: true };
  const limits = jobLimits(job).map(({ name, size, colour }) => ({
    bytes: job.pss_points.map(() => size),
    label: `${name}, ${bytes(size)}`,
    colour,
    dashes: "4 3",
    on: size < 20 * job.peak_pss_bytes, // a far limit would flatten the rest
  }));
  if (!limits.length) return [pss];
  const label = `${job.cgroup?.shared ? "shared " : ""}cgroup, less page cache`;
  return [pss, { bytes: job.held_points, label, colour: SERIES_COLOURS[0], on: true }, ...limits];
}

// A lone process that is far from any limit has nothing to add to its own figures.
function jobSection({ job }, processes) {
  if (job?.peak_pss_bytes == null || !job.pss_points.length) return null;
  const limits = jobLimits(job).map(({ name, size }) => `The ${name} is ${bytes(size)}.`);
  const swapped = job.cgroup?.peak_swap_bytes;
  if (processes.length < 2 && !limits.length && !swapped && !job.advice.length) return null;
  const about = job.peak_estimated ? "about " : "";
  const limit = limits.join(" ") || "No limit was found.";
  const swap = swapped ? ` The cgroup had up to ${bytes(swapped)} in swap.` : "";
  const kills = job.oom_kills ? ` The cgroup had ${counted(job.oom_kills, "OOM kill")}.` : "";
  const note = `Its PSS peaked at ${about}${bytes(job.peak_pss_bytes)}. ${limit}${swap}${kills}`;
  const peak = { peak_bytes: job.peak_pss_bytes, peak_ns: job.peak_ns };
  const advice = job.advice.map(({ text }) => el("li", {}, printable(text)));
  return section("job", "The job", note, [
    ...(advice.length ? [el("ul", {}, advice)] : []),
    ...chartWithLegend(jobLines(job), peak, job.interval_ns),
  ]);
}

// For the table of processes.
function jobColumns({ job, processes }) {
  const hasForks = processes.some((process) => process.inherited_heap_bytes);
  const inherited = hasForks ? [fieldColumn("process", "inherited_heap_bytes", bytes)] : [];
  if (job?.peak_pss_bytes == null) return inherited;
  const members = new Map(job.members.map((member) => [member.pid, member]));
  const outside = ["pss_at_peak_bytes", "peak_private_bytes"].map((key) => ({
    ...fieldColumn("member", key, bytes),
    value: (process) => (process.state === "replaced" ? null : members.get(process.pid)?.[key]),
  }));
  return [...inherited, ...outside];
}

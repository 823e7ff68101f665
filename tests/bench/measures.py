"""The measures that targets rest on, or that are shown against the run with no profiler. Each name has its unit."""

# One run's values by name. A workload may add names of its own.
Measures = dict[str, float]
# A paired run's values by name: one for each pair of turns, or for each window.
Pairs = dict[str, list[float]]

START_TIME = "Start plus exit, ms"
START_CPU = "Its CPU, with the exporter's, ms"
MEMORY = "Memory, MB"
ANONYMOUS = "Of that anonymous, MB"
CPU = "CPU of the JVM and the exporter, % of a core"
THROUGHPUT = "Operations a second"
CPU_PER_OPERATION = "CPU for an operation, µs"
MEDIAN_LATENCY = "Median latency, µs"
P99_LATENCY = "p99 latency, µs"

# Shown as what a profiler adds, and as the percentage by which it changes them.
ADDED = {START_TIME, START_CPU, MEMORY, ANONYMOUS, CPU}
RELATIVE = {THROUGHPUT, CPU_PER_OPERATION, MEDIAN_LATENCY, P99_LATENCY}

EXPORTER_MEMORY = "Of the memory, the exporter's alone, MB"
EXPORTER_PEAK = "The exporter's at its peak, MB"
HANDLER_TIME = "Mean time in the handler, µs"
WINDOW_SIZE = "A window under zstd, KB"
COST = "All costs but the floor, % of the process's CPU"
SIGNALS = "Signals in a second of the process's CPU"
FLOOR = "Delivering a timer's signal, µs"
P99_SPIKE = "p99 at a window's end, over that of a bad ordinary moment"
WORST_SPIKE = "Slowest request at a window's end, over that of a bad ordinary moment"
WEEK_SIZE = "A week's store at its largest, MiB"
WEEK_ERROR = "Worst error in an hour's total, %"
WEEK_TOP = "`top` of the week, s"
WEEK_QUERY = "`top` of the slowest five minutes, s"
MALLOC_PAIR = "A malloc and its free, ns"
SWITCH_ADDED = {kind: f"Added to a switch of context on a {kind} thread, ns" for kind in ("platform", "virtual")}
VIRTUAL_COSTS = {
    "start": "CPU to start and end a virtual thread, ns",
    "yield": "CPU for a virtual thread's yield, ns",
    "keep": "Memory of a parked virtual thread, bytes",
}

PAIRED_CPU = "In the JVM, % more CPU for an operation"
PAIRED_EXPORTER = "The exporter, %"
PAIRED_P99 = "p99 latency, % more"
PAIRED_LIMITED = "Time slowed by `budget.cpu`, s"

# Derived by the report, from COST, SIGNALS and the mean FLOOR.
COST_WITH_FLOOR = "All costs with the floor, % of the process's CPU"

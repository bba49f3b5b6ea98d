// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// Reports signals to, and exits of, the processes of watched containers.
// It uses nothing newer than Linux 5.10.

#include "quota.h"
#include "signal.h"
#include "state.h"
#include "task.h"

// The kernel lets only GPL-compatible programs read its memory.
char licence[] SEC("license") = "Dual MIT/GPL";

#define MAX_CONTAINERS 2048
#define RING_BYTES (256 << 10)
#define MAX_ANCESTORS 12
#define MAIN_SIGNALS (BIT(SIGTERM) | BIT(SIGKILL))
#define HOOK_SIGNALS (MAIN_SIGNALS | BIT(SIGINT) | BIT(SIGQUIT))
#define OTHER_SIGNALS (HOOK_SIGNALS | BIT(SIGHUP))

// How long a container counts as stopping after the last signal to its main process.
volatile const __u64 stopping_ns;

// The stop signal of every container ever watched. With it, the common signals cost one comparison.
__u64 stop_signals;
// Marks the start tick of each watched main process, so that others are dismissed without finding their PID.
bool watched_starts[4096];
// No container is stopping after this time.
__u64 any_stopping_until;
// A value of any_stopping_until that is known to be past. Clearing that one could undo another CPU's write.
__u64 known_past;
// No entry of hooks is later than this time.
__u64 any_hook_until;
// Events that had no room, and were not mere repeats.
__u64 lost;

struct container {
	__u8 id[16];
	__u64 stop_signal;
	__u64 cgroup;
	__u64 stopping_until;
	__u64 stopping_since_boot;
	// The last signal and sender that QUOTA_MAIN_FROM_OUTSIDE paid for.
	__u64 last_outsider;
	struct quotas quotas;
	bool exited;
};

struct event {
	__u64 at;
	__u8 container[16];
	struct process process;
	struct state state; // zero for an exit
	__u32 parent;
	__u32 wait_status;
	enum origin origin;
	__u8 signal; // 0 for an exit
	bool main;
	bool dropped;
	__u8 name[16];
	__u8 sender[16];
};

// Makes the compiler keep the type for bpf2go.
const struct event *event_type __attribute__((unused));

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, struct process);
	__type(value, struct container);
} containers SEC(".maps");

// The main process of each cgroup that has been told to stop.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, __u64);
	__type(value, struct process);
} cgroups SEC(".maps");

// Until when the preStop hook of each main process's container may be running.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_CONTAINERS);
	__type(key, struct process);
	__type(value, __u64);
} hooks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} events SEC(".maps");

// find_container fills in who the event is about, and returns that process's
// container if it is the main process or the container is stopping.
static __always_inline struct container *find_container(struct task_struct *leader, __u64 born, struct event *event)
{
	event->process.start_ticks = born / NS_PER_TICK;
	bool may_be_main = watched_starts[event->process.start_ticks % sizeof(watched_starts)];
	__u64 until = any_stopping_until;
	// On a calm node, reading the clock would be a large part of the cost.
	if (!may_be_main && until == known_past)
		return NULL;
	event->at = bpf_ktime_get_ns();
	if (!may_be_main && event->at > until) {
		known_past = until;
		return NULL;
	}
	event->process.pid = node_pid(leader);
	if (!event->process.pid)
		return NULL;
	struct container *container = bpf_map_lookup_elem(&containers, &event->process);
	if (container) {
		event->main = 1;
		return container;
	}
	if (event->at > any_stopping_until)
		return NULL;

	struct cgroup_subsys_state *css = cgroup_of(leader);
	struct process *main = NULL;
	for (int i = 0; i < MAX_CGROUP_DEPTH && css && !main; i++, css = BPF_CORE_READ(css, parent)) {
		__u64 serial = BPF_CORE_READ(css, serial_nr);
		main = bpf_map_lookup_elem(&cgroups, &serial);
	}
	if (!main)
		return NULL;
	container = bpf_map_lookup_elem(&containers, main);
	return container && event->at <= container->stopping_until ? container : NULL;
}

// find_main_ancestor returns the nearest ancestor that is a watched main process and fills in its key, or returns NULL.
static __always_inline struct task_struct *find_main_ancestor(struct task_struct *task, struct process *key)
{
	for (int i = 0; i < MAX_ANCESTORS; i++) {
		task = BPF_CORE_READ(task, real_parent, group_leader);
		key->start_ticks = BPF_CORE_READ(task, start_boottime) / NS_PER_TICK;
		if (!watched_starts[key->start_ticks % sizeof(watched_starts)])
			continue;
		key->pid = node_pid(task);
		if (bpf_map_lookup_elem(&containers, key))
			return task;
	}
	return NULL;
}

static __always_inline bool is_hook_expected(struct process *main, __u64 now)
{
	__u64 *until = bpf_map_lookup_elem(&hooks, main);

	return until && now <= *until;
}

static __always_inline void begin_stopping(struct container *container, struct task_struct *main, struct process *key, __u64 now)
{
	if (now > container->stopping_until) {
		__u64 cgroup = container_cgroup(main);
		container->cgroup = cgroup;
		container->stopping_since_boot = bpf_ktime_get_boot_ns();
		if (cgroup)
			bpf_map_update_elem(&cgroups, &cgroup, key, 0);
	}
	any_stopping_until = container->stopping_until = now + stopping_ns;
}

// begin_stopping_in_hook is for a signal to a process whose container is not stopping. A preStop hook can
// signal the application before the main process gets any signal. It returns NULL if no hook is expected.
static __always_inline struct container *begin_stopping_in_hook(struct task_struct *leader, struct event *event)
{
	if (!any_hook_until)
		return NULL;
	event->at = bpf_ktime_get_ns();
	if (event->at > any_hook_until)
		return NULL;
	struct process key = {};
	struct task_struct *main = find_main_ancestor(leader, &key);
	if (!main || !is_hook_expected(&key, event->at))
		return NULL;
	struct container *container = bpf_map_lookup_elem(&containers, &key);
	if (container) {
		event->process.pid = node_pid(leader);
		begin_stopping(container, main, &key, event->at);
	}
	return container;
}

static __always_inline __u64 get_reported_signals(struct container *container, struct event *event)
{
	__u64 signals = BIT(container->stop_signal);

	if (!event->main)
		return signals | OTHER_SIGNALS;
	return signals | (is_hook_expected(&event->process, event->at) ? HOOK_SIGNALS : MAIN_SIGNALS);
}

static __always_inline bool is_newcomer(struct container *container, struct task_struct *leader)
{
	return BPF_CORE_READ(leader, start_boottime) > container->stopping_since_boot;
}

// submit keeps the last half of the ring for what is vital: a main process's stop and end.
static __always_inline void submit(struct container *container, struct task_struct *leader, struct event *event, bool vital)
{
	__builtin_memcpy(event->container, container->id, sizeof(event->container));
	event->parent = node_pid(BPF_CORE_READ(leader, real_parent, group_leader));
	BPF_CORE_READ_STR_INTO(&event->name, leader, comm);

	if ((!vital && bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > RING_BYTES / 2) ||
	    bpf_ringbuf_output(&events, event, sizeof(*event), 0))
		__sync_fetch_and_add(&lost, 1);
}

// admit_outsider lets a sender's storm hide only its own repeats, and never the runtime's stop signal.
static __always_inline bool admit_outsider(struct container *container, struct event *event)
{
	__u64 outsider;

	__builtin_memcpy(&outsider, event->sender, sizeof(outsider));
	outsider = (event->origin == ORIGIN_OUTSIDE ? outsider : event->origin) * 65 + event->signal;
	if (spend(&container->quotas, QUOTA_MAIN_FROM_OUTSIDE, event->at)) {
		container->last_outsider = outsider;
		return 1;
	}
	if (outsider == container->last_outsider)
		return 0;
	if (spend(&container->quotas, QUOTA_MAIN_FROM_ANOTHER, event->at))
		return 1;
	__sync_fetch_and_add(&lost, 1);
	return 0;
}

// The arguments are signal, siginfo, target, whether it is for the whole process, and result.
// They are left untyped, because the verifier may take siginfo for a pointer that is never 0.
SEC("raw_tracepoint/signal_generate")
int on_signal(struct bpf_raw_tracepoint_args *ctx)
{
	int signal = ctx->args[0], result = ctx->args[4];
	struct task_struct *target = (void *)ctx->args[2];

	if (!(BIT(signal) & (OTHER_SIGNALS | stop_signals)))
		return 0;
	struct task_struct *leader = BPF_CORE_READ(target, group_leader);
	struct event event = {.signal = signal};
	struct container *container = find_container(leader, BPF_CORE_READ(leader, start_boottime), &event);
	if (!container)
		container = begin_stopping_in_hook(leader, &event);
	if (!container || !(BIT(signal) & get_reported_signals(container, &event)))
		return 0;
	if (was_dying(target, signal, result))
		return 0;
	if (event.main)
		begin_stopping(container, leader, &event.process, event.at);

	event.origin = origin_of(target, signal, (void *)ctx->args[1], container->cgroup);
	event.dropped = result == TRACE_SIGNAL_IGNORED || result == TRACE_SIGNAL_OVERFLOW_FAIL;
	struct task_struct *current = (void *)bpf_get_current_task();
	BPF_CORE_READ_STR_INTO(&event.sender, current, group_leader, comm);

	bool inside = event.origin == ORIGIN_CONTAINER || event.origin == ORIGIN_SELF;
	// A SIGKILL that takes effect comes once, since the process is dying from then on.
	bool fatal = signal == SIGKILL && result == TRACE_SIGNAL_DELIVERED;
	bool allowed;
	if (event.main && fatal)
		allowed = 1;
	else if (event.main && inside)
		allowed = spend(&container->quotas, QUOTA_MAIN_FROM_INSIDE, event.at);
	else if (event.main)
		allowed = admit_outsider(container, &event);
	else if (inside && is_newcomer(container, leader))
		allowed = spend(&container->quotas, QUOTA_NEWCOMER, event.at);
	else if (fatal)
		allowed = spend(&container->quotas, QUOTA_OTHER_KILL, event.at);
	else if (inside)
		allowed = spend(&container->quotas, QUOTA_OTHER_FROM_INSIDE, event.at);
	else
		allowed = spend(&container->quotas, QUOTA_OTHER_FROM_OUTSIDE, event.at);
	if (!allowed)
		return 0;

	struct process ancestor = {};
	event.state.descendant = !event.main && find_main_ancestor(leader, &ancestor);
	read_state(leader, container->stop_signal, &event.state);
	submit(container, leader, &event, event.main && (fatal || !inside));
	return 0;
}

// This fires for each thread. Several may find that none is left, so the reader drops repeats.
// Every exit on the node pays for it, and a typed argument can be read without a helper's call.
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct signal_struct *group = task->signal;

	if (group->live.counter)
		return 0;
	struct task_struct *leader = task->group_leader;
	struct event event = {};
	struct container *container = find_container(leader, leader->start_boottime, &event);
	// Repeats would fill the half of the ring that no quota guards.
	if (!container || (event.main && container->exited))
		return 0;

	if (group->flags & SIGNAL_GROUP_EXIT)
		event.wait_status = group->group_exit_code;
	else
		event.wait_status = leader->exit_code;

	if (event.main) {
		container->exited = 1;
		// What dies with the main process is reported however busy the container was.
		container->quotas.until = 0;
	} else if (is_newcomer(container, leader)) {
		if (!spend(&container->quotas, QUOTA_NEWCOMER, event.at))
			return 0;
	} else if (!spend(&container->quotas, QUOTA_OTHER_EXIT, event.at)) {
		return 0;
	}
	submit(container, leader, &event, event.main);
	return 0;
}

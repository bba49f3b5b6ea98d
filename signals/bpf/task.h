// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// Who a task is, in the node's terms.
#pragma once

#include "kernel.h"

#define MAX_PID_LEVELS 8
#define MAX_CGROUP_DEPTH 6
#define NS_PER_TICK 10000000

// The inode of the node's PID namespace, which under kind is not the initial one.
volatile const __u32 node_namespace;

// A process, told from a later one with the same PID by its start time.
struct process {
	__u32 pid;
	// The low bits of starttime in /proc/PID/stat.
	__u32 start_ticks;
};

// node_pid is the task's PID as the node sees it, or 0 for a task outside the node.
static __always_inline __u32 node_pid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 levels = BPF_CORE_READ(pid, level);
	void *numbers = (void *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 i = 0; i < MAX_PID_LEVELS && i <= levels; i++) {
		struct upid *upid = numbers + i * bpf_core_type_size(struct upid);
		if (BPF_CORE_READ(upid, ns, ns.inum) == node_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

// cgroup_of is the task's place under the pids controller, which reads the same on cgroup v1 and v2.
static __always_inline struct cgroup_subsys_state *cgroup_of(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state **states = (void *)set + bpf_core_field_offset(set->subsys), *css = NULL;

	bpf_probe_read_kernel(&css, sizeof(css), states + bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id));
	return css;
}

// container_cgroup is the serial number of the cgroup that holds a main process's
// whole container, or 0 if it has none. The kernel never reuses one.
static __always_inline __u64 container_cgroup(struct task_struct *main)
{
	struct cgroup_subsys_state *css = cgroup_of(main);
	union {
		char text[16];
		__u64 words[2];
	} name = {}, init_scope = {"init.scope"};

	// systemd as a main process moves itself one level down.
	long size = bpf_probe_read_kernel_str(name.text, sizeof(name), BPF_CORE_READ(css, cgroup, kn, name));
	if (size == sizeof("init.scope") && name.words[0] == init_scope.words[0])
		css = BPF_CORE_READ(css, parent);
	return BPF_CORE_READ(css, parent) ? BPF_CORE_READ(css, serial_nr) : 0;
}

static __always_inline bool in_cgroup(struct task_struct *task, __u64 serial)
{
	struct cgroup_subsys_state *css = cgroup_of(task);

	for (int i = 0; i < MAX_CGROUP_DEPTH && css; i++, css = BPF_CORE_READ(css, parent))
		if (BPF_CORE_READ(css, serial_nr) == serial)
			return 1;
	return 0;
}

// is_locked reports whether someone holds task_lock(task). A free spinlock begins with a zero word.
static __always_inline bool is_locked(struct task_struct *task)
{
	__u32 word = 0;

	bpf_core_read(&word, sizeof(word), &task->alloc_lock);
	return word != 0;
}

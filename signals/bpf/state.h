// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// The state of a signalled process. signal_generate fires with the target's siglock held,
// so even a process that the signal kills has not yet released its files or its memory.
#pragma once

#include "kernel.h"

#define BIT(signal) (1ULL << (((signal) - 1) & 63))
// MAX_DESCRIPTORS bounds the search for sockets.
#define MAX_DESCRIPTORS 128

enum handling {
	HANDLING_DEFAULT,
	HANDLING_CAUGHT,
	HANDLING_AWAITED,
	HANDLING_IGNORED,
};

struct state {
	__u64 data_pages;
	__u64 cpu_ns;
	__u64 age_ns;
	enum handling handling;
	bool stop_pending;
	bool descendant;
	bool listening;
	bool connected;
};

static __always_inline enum handling read_handling(struct task_struct *leader, __u32 signal)
{
	struct sighand_struct *handlers = BPF_CORE_READ(leader, sighand);
	struct k_sigaction *action = (void *)handlers + bpf_core_field_offset(handlers->action) +
				     (signal - 1) * bpf_core_type_size(struct k_sigaction);
	__u64 handler = (__u64)BPF_CORE_READ(action, sa.sa_handler);

	if (handler > SIG_IGN)
		return HANDLING_CAUGHT;
	// sigtimedwait moves the mask to real_blocked. A blocked signal is queued even if it is set to be ignored.
	if ((BPF_CORE_READ(leader, blocked.sig[0]) | BPF_CORE_READ(leader, real_blocked.sig[0])) & BIT(signal))
		return HANDLING_AWAITED;
	return handler == SIG_DFL ? HANDLING_DEFAULT : HANDLING_IGNORED;
}

// read_sockets skips connected Unix sockets, since standard streams are often socket pairs.
static __always_inline void read_sockets(struct task_struct *leader, struct state *state)
{
	struct fdtable *table = BPF_CORE_READ(leader, files, fdt);
	struct file **files = BPF_CORE_READ(table, fd);
	__u32 count = BPF_CORE_READ(table, max_fds);

	for (__u32 i = 0; i < MAX_DESCRIPTORS && i < count; i++) {
		struct file *file = NULL;

		bpf_probe_read_kernel(&file, sizeof(file), files + i);
		if (!file || (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
			continue;
		struct socket *socket = BPF_CORE_READ(file, private_data);
		struct sock *sock = BPF_CORE_READ(socket, sk);
		__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
		__u8 socket_state = BPF_CORE_READ(sock, __sk_common.skc_state);
		bool is_ip = family == AF_INET || family == AF_INET6;

		// An unconnected UDP socket is in TCP_CLOSE.
		if (socket_state == TCP_LISTEN || (is_ip && socket_state == TCP_CLOSE))
			state->listening = 1;
		else if (is_ip)
			state->connected = 1;
	}
}

static __always_inline void read_state(struct task_struct *leader, __u32 stop_signal, struct state *state)
{
	state->data_pages = BPF_CORE_READ(leader, mm, data_vm);
	state->cpu_ns = BPF_CORE_READ(leader, se.sum_exec_runtime);
	state->age_ns = bpf_ktime_get_boot_ns() - BPF_CORE_READ(leader, start_boottime);
	state->handling = read_handling(leader, stop_signal);
	state->stop_pending = BPF_CORE_READ(leader, signal, shared_pending.signal.sig[0]) & BIT(stop_signal);
	read_sockets(leader, state);
}

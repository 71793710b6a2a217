/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The global variables that perspective_tune=public puts in every DSV, and why each holds
 * no secret. The linker picks them by name, so a name must be unique in the kernel.
 * Variables with a section of their own, such as __ro_after_init, cannot be listed.
 */
#define PERSPECTIVE_PUBLIC_VARIABLES \
	/* The time, which the vDSO shows to everyone. */ \
	PUBLIC(jiffies_64) \
	PUBLIC(tk_core) \
	PUBLIC(timekeeping_suspended) \
	PUBLIC(__sched_clock_offset) \
	/* Which CPUs there are. */ \
	PUBLIC(nr_cpu_ids) \
	PUBLIC(__cpu_active_mask) \
	PUBLIC(__cpu_online_mask) \
	PUBLIC(__num_online_cpus) \
	/* The shape of memory, fixed at boot. */ \
	PUBLIC(highest_memmap_pfn) \
	PUBLIC(zero_pfn) \
	PUBLIC(mem_section) \
	PUBLIC(__supported_pte_mask) \
	PUBLIC(gfp_allowed_mask) \
	PUBLIC(page_group_by_mobility_disabled) \
	/* A count that /proc/meminfo shows to everyone. */ \
	PUBLIC(_totalram_pages) \
	/* Addresses of allocators' records, fixed at boot. */ \
	PUBLIC(root_mem_cgroup) \
	PUBLIC(epi_cache) \
	PUBLIC(ephead_cache) \
	PUBLIC(maple_node_cache) \
	PUBLIC(vm_area_cachep) \
	PUBLIC(anon_vma_cachep) \
	PUBLIC(anon_vma_chain_cachep) \
	PUBLIC(dentry_cache) \
	PUBLIC(sock_mnt) \
	/* Tables of functions, with their settings and counts. */ \
	PUBLIC(tcp_prot) \
	PUBLIC(ipv4_dst_ops) \
	PUBLIC(cubictcp) \
	PUBLIC(ip_packet_type) \
	PUBLIC(ptype_all) \
	PUBLIC(inetsw_array) \
	/* Addresses and sizes of the hash tables. Their keys are elsewhere. */ \
	PUBLIC(tcp_hashinfo) \
	/* Settings, nearly all of which /proc/sys or /sys shows to everyone. */ \
	PUBLIC(netdev_max_backlog) \
	PUBLIC(netdev_budget) \
	PUBLIC(netdev_budget_usecs) \
	PUBLIC(dev_rx_weight) \
	PUBLIC(sysctl_max_skb_frags) \
	PUBLIC(sysctl_net_busy_poll) \
	PUBLIC(sysctl_mem_pcpu_rsv) \
	PUBLIC(hystart) \
	PUBLIC(hystart_low_window) \
	PUBLIC(percpu_counter_batch) \
	PUBLIC(qovld_calc) \
	PUBLIC(qhimark) \
	PUBLIC(max_user_watches) \
	PUBLIC(sysctl_overcommit_memory) \
	PUBLIC(vm_committed_as_batch) \
	PUBLIC(sysctl_sched_wakeup_granularity) \
	/* Whether a rare state or a tracer is on. */ \
	PUBLIC(oops_in_progress) \
	PUBLIC(lru_disable_count) \
	PUBLIC(tcp_memory_pressure) \
	PUBLIC(nr_mmap_events) \
	PUBLIC(nr_task_events) \
	PUBLIC(nr_comm_events) \
	PUBLIC(nr_namespaces_events)

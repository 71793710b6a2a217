/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Steps that make the views cheaper. Those of perspective_step() give up nothing, and
 * come with perspective=on. Those of perspective_tuned() relax a rule, and are asked for.
 */
#ifndef _LINUX_PERSPECTIVE_STEPS_H
#define _LINUX_PERSPECTIVE_STEPS_H

#include <linux/jump_label.h>
#include <linux/types.h>

struct kmem_cache;
struct sk_buff;
struct sock;

DECLARE_STATIC_KEY_FALSE(perspective_local_key);
DECLARE_STATIC_KEY_FALSE(perspective_recycle_key);
DECLARE_STATIC_KEY_FALSE(perspective_descriptors_key);
DECLARE_STATIC_KEY_FALSE(perspective_receive_key);

DECLARE_STATIC_KEY_FALSE(perspective_public_key);
DECLARE_STATIC_KEY_FALSE(perspective_pool_key);
DECLARE_STATIC_KEY_FALSE(perspective_sockets_key);

#define perspective_step(step) \
	(IS_ENABLED(CONFIG_PERSPECTIVE) && static_branch_likely(&perspective_##step##_key))
#define perspective_tuned(step) \
	(IS_ENABLED(CONFIG_PERSPECTIVE_TUNING) && static_branch_unlikely(&perspective_##step##_key))

/* Call these only if their step is on. */
void perspective_socket_passed(struct sock *sk);
int perspective_tcp_receive(struct sock *sk, struct sk_buff *skb);

gfp_t perspective_pooled_slab_gfp(struct kmem_cache *s, gfp_t gfp);
void perspective_receive_for(const struct sock *sk);
void perspective_received(void);

#endif /* _LINUX_PERSPECTIVE_STEPS_H */

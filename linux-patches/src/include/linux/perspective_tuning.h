/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps that perspective_tune= switches on. Other builds compile them out. */
#ifndef _LINUX_PERSPECTIVE_TUNING_H
#define _LINUX_PERSPECTIVE_TUNING_H

#include <linux/jump_label.h>
#include <linux/types.h>

struct kmem_cache;
struct sk_buff;
struct sock;

DECLARE_STATIC_KEY_FALSE(perspective_public_key);
DECLARE_STATIC_KEY_FALSE(perspective_pool_key);
DECLARE_STATIC_KEY_FALSE(perspective_sockets_key);

#define perspective_tuned(step) \
	(IS_ENABLED(CONFIG_PERSPECTIVE_TUNING) && static_branch_likely(&perspective_##step##_key))

/* Call these only if their step is on. */
gfp_t perspective_pooled_slab_gfp(struct kmem_cache *s, gfp_t gfp);
void perspective_socket_passed(struct sock *sk);
void perspective_receive_for(const struct sock *sk);
void perspective_received(void);
int perspective_tcp_receive(struct sock *sk, struct sk_buff *skb);

#endif /* _LINUX_PERSPECTIVE_TUNING_H */

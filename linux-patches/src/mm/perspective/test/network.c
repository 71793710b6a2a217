// SPDX-License-Identifier: GPL-2.0-only
/*
 * A network device with no hardware. The reader polls it, delivers a packet from it and
 * drains its queue, as a container does with a device that it shares.
 */
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <net/busy_poll.h>
#include <net/page_pool.h>
#include <net/pkt_sched.h>

#include "test.h"

static struct seq_file *report;	/* under the RTNL */
static const char *path;

/* Where a driver or a protocol would keep a packet's bytes. */
static void say_handler(void)
{
	void *object = kmalloc(64, GFP_ATOMIC);

	seq_puts(report, path);
	probe_say(report, "", object);
	seq_puts(report, path);
	probe_say(report, "-stack", &object);
	kfree(object);
}

/* A task fills the pool when it polls, or opens the device. It stays, for the checker. */
static void say_page_pool(void)
{
	static const struct page_pool_params parameters = { .nid = NUMA_NO_NODE };
	static struct page_pool *pool;
	struct page *page;

	if (IS_ERR_OR_NULL(pool))
		pool = page_pool_create(&parameters);
	page = IS_ERR(pool) ? NULL : page_pool_alloc_pages(pool, GFP_KERNEL);
	probe_say(report, "page-pool", page ? page_address(page) : NULL);
	if (page)
		page_pool_put_full_page(pool, page, false);
}

/* Busy polling calls this in its loop, and once more when it stops. */
static int poll_device(struct napi_struct *napi, int budget)
{
	path = test_bit(NAPI_STATE_IN_BUSY_POLL, &napi->state) ? "busy-poll" : "last-poll";
	say_handler();
	napi_complete(napi);
	return 0;
}

static int receive(struct sk_buff *skb, struct net_device *dev, struct packet_type *type,
		   struct net_device *origin)
{
	say_handler();
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *dev)
{
	say_handler();
	consume_skb(skb);
	return NETDEV_TX_OK;
}

static struct sk_buff *new_packet(struct net_device *dev)
{
	struct sk_buff *skb = alloc_skb(ETH_ZLEN, GFP_KERNEL | __GFP_NOFAIL);

	skb_put_zero(skb, ETH_ZLEN);
	skb_reset_mac_header(skb);
	skb->protocol = htons(ETH_P_802_EX1);
	skb->dev = dev;
	return skb;
}

static void show_polling(struct net_device *dev)
{
	static struct napi_struct napi;

	netif_napi_add(dev, &napi, poll_device);
	napi_enable(&napi);
	napi_busy_loop(napi.napi_id, NULL, NULL, false, BUSY_POLL_BUDGET);
	napi_disable(&napi);
	netif_napi_del(&napi);
}

static void show_delivery(struct net_device *dev)
{
	struct packet_type type = { .type = htons(ETH_P_802_EX1), .dev = dev, .func = receive };
	struct sk_buff *single = new_packet(dev);
	LIST_HEAD(batch);

	list_add(&new_packet(dev)->list, &batch);
	dev_add_pack(&type);
	local_bh_disable();
	path = "delivery";
	netif_receive_skb(single);
	path = "batch-delivery";
	netif_receive_skb_list(&batch);
	local_bh_enable();
	dev_remove_pack(&type);
}

/* Another sender has queued the packet. */
static void show_draining(struct net_device *dev)
{
	struct Qdisc *queue = rtnl_dereference(netdev_get_tx_queue(dev, 0)->qdisc);
	struct sk_buff *skb = new_packet(dev), *dropped = NULL;

	path = "queue";
	rcu_read_lock_bh();
	queue->enqueue(skb, queue, &dropped);
	qdisc_run(queue);
	rcu_read_unlock_bh();
	kfree_skb_list(dropped);
}

int probe_network(struct seq_file *m)
{
	static const struct net_device_ops operations = { .ndo_start_xmit = transmit };
	struct net_device *dev = alloc_etherdev(0);
	int err;

	if (!dev)
		return -ENOMEM;
	dev->netdev_ops = &operations;
	err = register_netdev(dev);
	if (err)
		goto free;

	rtnl_lock();
	report = m;
	err = dev_open(dev, NULL);
	if (!err) {
		show_polling(dev);
		show_delivery(dev);
		show_draining(dev);
	}
	if (IS_ENABLED(CONFIG_PERSPECTIVE_TEST_POOLS))
		say_page_pool();
	rtnl_unlock();
	unregister_netdev(dev);
free:
	free_netdev(dev);
	return err;
}

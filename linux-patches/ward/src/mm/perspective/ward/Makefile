# SPDX-License-Identifier: GPL-2.0-only
obj-y := boot.o calls.o counters.o crossing.o shootdown.o space.o spares.o stacks.o
obj-y += tables.o text.o
obj-$(CONFIG_PERSPECTIVE_CHECK) += check.o
obj-$(CONFIG_PERSPECTIVE_TEST) += gadgets.o

KASAN_SANITIZE_check.o := n
KASAN_SANITIZE_crossing.o := n

# SPDX-License-Identifier: GPL-2.0-only
obj-y := allocator.o boot.o borrowed.o cgroup.o copy.o domain.o dsvmt.o files.o grants.o
obj-y += hardware.o isv.o layout.o pages.o recycle.o registry.o shared.o slab.o steps.o
obj-$(CONFIG_X86_LOCAL_APIC) += simulator.o
obj-$(CONFIG_PERSPECTIVE_RECEIVE) += receive.o receive_stack.o
obj-$(CONFIG_PERSPECTIVE_LOADED) += loaded/
obj-$(CONFIG_PERSPECTIVE_TUNING) += tuning/
obj-$(CONFIG_PERSPECTIVE_CHECK) += check/
obj-$(CONFIG_PERSPECTIVE_TEST) += test/

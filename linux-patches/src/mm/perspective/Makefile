# SPDX-License-Identifier: GPL-2.0-only
obj-y := boot.o borrowed.o cgroup.o domain.o dsvmt.o files.o hardware.o isv.o layout.o
obj-y += pages.o shared.o slab.o
obj-$(CONFIG_X86_LOCAL_APIC) += simulator.o
obj-$(CONFIG_PERSPECTIVE_TUNING) += tuning/
obj-$(CONFIG_PERSPECTIVE_CHECK) += check/
obj-$(CONFIG_PERSPECTIVE_TEST) += test/

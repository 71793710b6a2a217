# SPDX-License-Identifier: GPL-2.0-only
obj-y := frames.o method.o region.o spaces.o
obj-$(CONFIG_PERSPECTIVE_TEST) += test.o

# SPDX-License-Identifier: GPL-2.0-only
obj-y := parts.o sources.o views.o

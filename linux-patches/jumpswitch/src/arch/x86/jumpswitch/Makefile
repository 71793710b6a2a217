# SPDX-License-Identifier: GPL-2.0-only
obj-y := code.o learn.o patch.o proc.o sites.o worker.o

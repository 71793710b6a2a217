# SPDX-License-Identifier: GPL-2.0-only
obj-y := pool.o public.o sockets.o

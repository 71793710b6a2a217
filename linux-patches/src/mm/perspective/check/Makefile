# SPDX-License-Identifier: GPL-2.0-only
obj-y := events.o findings.o scan.o

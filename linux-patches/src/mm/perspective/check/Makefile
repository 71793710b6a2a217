# SPDX-License-Identifier: GPL-2.0-only
obj-y := events.o findings.o report.o scan.o uses.o

# A scan reads every struct page with the machine stopped.
KASAN_SANITIZE_scan.o := n
KASAN_SANITIZE_uses.o := n
obj-$(CONFIG_PERSPECTIVE_LOADED) += loaded.o

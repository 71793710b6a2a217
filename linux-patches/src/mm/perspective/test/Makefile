# SPDX-License-Identifier: GPL-2.0-only
obj-y := application.o compiled.o device.o faults.o gadgets.o leftovers.o network.o
obj-y += owners.o probe.o sandbox.o sockets.o tables.o targets.o

# One gadget replaces its own return address.
OBJECT_FILES_NON_STANDARD_gadgets.o := y
